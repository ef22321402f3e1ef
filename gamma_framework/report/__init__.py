"""The JSON report, its gates, and handing it to the sinks."""
