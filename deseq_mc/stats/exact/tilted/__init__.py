"""Samplers for genes with few counts, and for on/off genes.

Each condition's law is tilted by exp(θ·score + λ·count), so that independent counts have, on average, the
observed score and total. A draw takes a count for every condition. Each condition in turn then gives up its
count for whatever the others leave of the total, which makes a split. A split is weighted against all the
turns that could have made it, so the rare large count of an on/off gene never has to be drawn.
"""
