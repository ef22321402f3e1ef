"""Runs trials on a Dask cluster."""

from importlib.util import find_spec

from attrs import field, frozen, validators

from gamma_framework.api import Plugin, RemoteExecutor, UsageError


@frozen
class DaskOptions:
    scheduler: str | None = None
    """Its address. With none, a cluster is started on this machine, with a worker for each job."""
    batch: int = field(default=16, validator=[validators.ge(1), validators.le(1024)])
    """The most trials that are sent to a worker at once."""
    retries: int = field(default=2, validator=validators.ge(0))
    """How often a trial is sent again after its worker was lost."""
    patience: float = field(default=60.0, validator=[validators.gt(0), validators.le(1e6)])
    """Seconds to wait for the scheduler, or for a worker when there is none."""


def create(options: DaskOptions) -> RemoteExecutor:
    if not (find_spec("distributed") and find_spec("cryptography")):
        raise UsageError(
            "the dask executor needs Dask, which is not installed",
            help="install Gamma with its `dask` extra, as in `pip install '.[dask]'`",
        )
    from gamma_dask.executor import DaskExecutor

    return DaskExecutor(options)


PLUGIN = Plugin(create, api=1, summary="Runs trials on a Dask cluster", options=DaskOptions)
