"""The templates of self-contained pages."""

from functools import cache

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from cgrdqn.reporting import words


@cache
def templates(package: str) -> Environment:
    """Return a package's templates, which escape what they are given. They may include `page.css`."""
    found = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("cgrdqn.reporting")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    found.globals["words"] = words
    return found
