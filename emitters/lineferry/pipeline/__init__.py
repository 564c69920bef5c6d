"""The way of the data: a source is submitted, recorded and delivered."""
