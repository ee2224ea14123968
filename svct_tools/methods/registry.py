"""The methods by name: ours, and those that other packages register."""

from collections.abc import Iterator
from dataclasses import replace

from svct_tools.errors import SvctError
from svct_tools.methods import binary, daps, dds, dps, exact, fbp, mcg, moments, pig, pnpdm, smc, tv
from svct_tools.methods.declaration import Method, Option
from svct_tools.plugins import registered, source_digest

ENTRY_POINT_GROUP = "svct.methods"
DEFAULT_METHOD = "moments"

METHODS: dict[str, Method] = {
    module.__name__.rpartition(".")[2]: module.METHOD
    for module in (fbp, tv, mcg, dps, pig, dds, daps, pnpdm, moments, smc, exact, binary)
}


def method_names() -> Iterator[str]:
    return iter(METHODS | registered(ENTRY_POINT_GROUP))


def find_method(name: str) -> Method:
    if name in METHODS:
        return METHODS[name]
    entry = registered(ENTRY_POINT_GROUP).get(name)
    if entry is None:
        raise SvctError(f"There is no method {name!r}. Choose from {', '.join(method_names())}.")
    try:
        method = as_method(entry.load())
    except (ImportError, AttributeError) as error:
        raise SvctError(f"Cannot load the method {name}: {error}.") from error
    # Code that is named as "module:function" is not imported, so it is pointed out.
    named = [method.code.partition(":")[0]] if isinstance(method.code, str) else []
    return replace(method, source_digest=source_digest(entry, *named))


def as_method(declared: object) -> Method:
    """A bare function is a guidance method, which takes a weight if it is given one."""
    if isinstance(declared, Method):
        return declared
    if not callable(declared):
        raise SvctError(f"A method is a svct_tools.Method or a function, not {declared!r}.")
    return Method(declared, options={"weight": Option(float, "The strength of the guidance.")})
