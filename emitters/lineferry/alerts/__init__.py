"""Tells people and DataHub when a check changes its state, or a model or task fails.

`review` compares each check's present state with what each channel was last told, and queues the
difference in the transaction that recorded the results. `sending` empties that queue. Nothing
here is imported unless the settings ask for alerts or incidents.
"""
