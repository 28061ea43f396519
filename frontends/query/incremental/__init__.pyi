from .following import Follower as Follower
