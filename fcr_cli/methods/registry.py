"""The table of methods. It loads no numerical code, so that `--help` stays quick."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from fcr_cli.core.errors import SettingError
from fcr_cli.core.settings import HierarchySettings, Settings, one_of
from fcr_cli.methods.deza.settings import DezaSettings
from fcr_cli.methods.fcr.settings import FcrSettings
from fcr_cli.methods.tree.settings import DeepSettings, TreeSettings

METHODS: dict[str, type[Settings]] = {
    each.method: each for each in (FcrSettings, TreeSettings, DeepSettings, DezaSettings)
}
HIERARCHIES = [name for name, kind in METHODS.items() if issubclass(kind, HierarchySettings)]
DEFAULT_METHOD, DEFAULT_HIERARCHY = FcrSettings.method, TreeSettings.method
DEFAULT_LEARNER = DEFAULT_CUTTER = DeepSettings.method


def methods_using(name: str) -> list[str]:
    return [method for method, kind in METHODS.items() if name in {f.name for f in fields(kind)}]


def make_settings(values: Mapping[str, Any]) -> Settings:
    """The settings of `values["method"]`, refusing any key that it does not use."""
    values = dict(values)
    method = one_of(METHODS).check("method", values.pop("method", DEFAULT_METHOD))
    for name in values:
        if not (users := methods_using(name)):
            known = ", ".join(each.name for each in fields(METHODS[method]))
            raise SettingError(f"unknown setting {name!r}; method {method} has {known}")
        if method not in users:
            raise SettingError(
                f"{name} is a setting of method {' and '.join(users)}, not of {method}; "
                "drop it or change the method"
            )
    return METHODS[method](**values)
