from .bif import read_bif as read_bif
from .encoding import EncodedTables as EncodedTables, encode_factors as encode_factors
from .factor_graph import FactorGraph as FactorGraph, offsets_of as offsets_of
from .network import Network as Network
from .uai import read_evidence as read_evidence, read_uai as read_uai
