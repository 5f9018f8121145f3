"""Users' own policy classes: sending them to workers, and noticing when their code has changed."""

import functools
import hashlib
import inspect
import pickle
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from types import CodeType, FunctionType, ModuleType

import cloudpickle  # type: ignore[import-untyped, unused-ignore]

from gpusim.errors import InputError
from gpusim.policies import register

# What Python records about a class, as opposed to what its author wrote.
_BOOKKEEPING = frozenset(
    {"__dict__", "__weakref__", "__module__", "__firstlineno__", "__slotnames__", "_abc_impl"}
    | {"__dataclass_fields__", "__dataclass_params__", "__annotations__", "__annotate_func__"}
)


class PolicyCode:
    """The classes that a config names, with all of the user's code that they reach."""

    def __init__(self, classes: Mapping[str, type]) -> None:
        walk = _Walk({cls.__module__ for cls in classes.values()})
        try:
            self.digest = hashlib.sha256(walk.describe(sorted(classes.items())).encode()).hexdigest()
            self.pickled = _pickle_by_value(dict(classes), walk.modules)
        except (pickle.PicklingError, TypeError, AttributeError) as error:
            raise InputError(
                f"The policy {', '.join(classes)} cannot be sent to workers ({error}). "
                "Keep open files, locks and the like out of its class and the variables that it uses."
            ) from error

    def install(self) -> None:
        """Register the classes in this process."""
        for name, cls in pickle.loads(self.pickled).items():
            register(name)(cls)


def _pickle_by_value(classes: dict[str, type], module_names: set[str]) -> bytes:
    """Send the code itself: a worker that imported the user's file could find it edited, or not at all."""
    names = (module_names & sys.modules.keys()) - cloudpickle.list_registry_pickle_by_value()
    for name in names:
        cloudpickle.register_pickle_by_value(sys.modules[name])
    try:
        return bytes(cloudpickle.dumps(classes))
    finally:
        for name in names:
            cloudpickle.unregister_pickle_by_value(sys.modules[name])


class _Walk:
    """Describes code and the values that it uses, alike in every process.

    A pickle will not do as a key: it holds line numbers, the cell's temporary file name and random ids.
    """

    def __init__(self, modules: set[str]) -> None:
        self.modules = modules  # Those that count as the user's.
        self.seen: dict[int, tuple[int, object]] = {}  # Holding each object keeps its id from being reused.

    def describe(self, value: object) -> str:
        if value is None or isinstance(value, str | bytes | int | float | complex):
            return repr(value)
        if type(value) in (tuple, list) and isinstance(value, tuple | list):
            return f"[{', '.join(map(self.describe, value))}]"
        if isinstance(value, set | frozenset):
            return f"{{{', '.join(map(self.describe, sorted(value, key=repr)))}}}"
        if id(value) in self.seen:
            return f"#{self.seen[id(value)][0]}"
        self.seen[id(value)] = (len(self.seen), value)
        return f"{type(value).__name__}{self.describe(self._parts(value))}"

    def _parts(self, value: object) -> object:
        if isinstance(value, ModuleType):
            if not self._is_users(value.__name__):
                return value.__name__
            return [(name, each) for name, each in vars(value).items() if not name.startswith("__")]
        if isinstance(value, type | FunctionType) and not self._is_users(value.__module__):
            return (value.__module__, value.__qualname__)
        if isinstance(value, type):
            return (value.__bases__, [item for item in vars(value).items() if item[0] not in _BOOKKEEPING])
        if isinstance(value, FunctionType):
            used = [
                (name, value.__globals__[name])
                for name in _names(value.__code__)
                if name in value.__globals__
            ]
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            return (value.__code__, value.__defaults__, value.__kwdefaults__, used, cells)
        if isinstance(value, CodeType):
            return (
                value.co_code,
                value.co_exceptiontable,
                value.co_consts,
                value.co_names,
                value.co_varnames,
            )
        if isinstance(value, property):
            return (value.fget, value.fset)
        if isinstance(value, functools.cached_property):
            return value.func
        if hasattr(value, "__wrapped__"):  # Static and class methods, and cached functions.
            return value.__wrapped__
        if type(value) is dict:
            return list(value.items())
        if inspect.isdatadescriptor(value):  # A slot, or a named tuple's field.
            return None
        if hasattr(value, "__dict__") and self._is_users(type(value).__module__):
            return (type(value), vars(value), list(value) if isinstance(value, list) else None)
        return hashlib.sha256(cloudpickle.dumps(value)).hexdigest()

    def _is_users(self, module_name: str | None) -> bool:
        name = module_name or ""
        if name in self.modules or name == "__main__" or name not in sys.modules:
            return True
        file = getattr(sys.modules[name], "__file__", None)
        libraries = tuple(sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib"))
        if (
            not file
            or name.partition(".")[0] == "gpusim"
            or file.startswith(libraries)
            or "-packages" in file
        ):
            return False
        self.modules.add(name)
        return True


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
