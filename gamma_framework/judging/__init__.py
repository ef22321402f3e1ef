"""The ledger of trials, the judge and the scheduler. It knows neither Cargo nor source code."""
