"""Whether a maker's program is installed, and new enough for its driver."""

from ..base import Driver, Probe
from ..facts import Facts
from .child import version_of


def probe_program(driver: type[Driver]) -> Probe:
    """The first step of a probe. If its answer is usable, the driver goes on to add the login and the model."""
    facts = driver.facts
    assert facts.program
    if not driver.is_installed():
        return Probe(found=False, fix=facts.install)
    return probe_version(facts, version_of(facts.program))


def probe_version(facts: Facts, version: str | None) -> Probe:
    """For a program that is installed. One that does not say its version is given the benefit of the doubt."""
    if version and facts.least_version and is_older(version, facts.least_version):
        obstacle = f"version {version} is too old, and {facts.least_version} or later is needed"
        return Probe(found=True, version=version, obstacle=obstacle, fix=facts.update or facts.install)
    return Probe(found=True, version=version)


def is_older(version: str, other: str) -> bool:
    """Both are numbers with dots between them, such as 2.1.293."""
    return _numbers(version) < _numbers(other)


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]
