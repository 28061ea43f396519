0.3::worn.  0.1::flood.
?::spare.
?::inspect; ?::replace; ?::wait.

0.8::found :- inspect, worn.
fails :- worn, \+ replace, \+ found.
outage :- fails, \+ spare.
outage :- flood, \+ spare.

utility(inspect, -2).  utility(replace, -25).  utility(spare, -8).
utility(found, -15).   utility(fails, -30).    utility(outage, -100).
