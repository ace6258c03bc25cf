"""scikit-learn's conventions for estimators, kept without depending on scikit-learn."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable
from dataclasses import fields
from itertools import chain
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np

if TYPE_CHECKING:
    from typing_extensions import Self

Result = TypeVar("Result")


class Predictions(list[Result]):
    """A list with a result for each sequence.

    `cross_val_predict` joins its folds' results with `np.concatenate`, which fails on plain lists
    of sequences that differ in length.
    """

    def __array_function__(self, function: Any, _: object, args: Any, kwargs: Any) -> Any:
        try:
            return function.__wrapped__(*args, **kwargs)
        except ValueError:
            if function is not np.concatenate or not all(type(a) is Predictions for a in args[0]):
                raise
            return np.fromiter(chain.from_iterable(args[0]), object)


class ScikitEstimator:
    """The base of a dataclass whose fields are an estimator's parameters.

    A user's subclass may have its own constructor, whose arguments are then parameters too.
    """

    __dataclass_fields__: ClassVar[dict[str, Any]]
    _requests: tuple[tuple[tuple[str, str], bool | str | None], ...] = ()  # by method and argument

    def __new__(cls, *_: object, **params: object) -> Self:
        if cls.__module__.startswith("fastcrf."):  # A user's subclass may take more.
            cls._refuse_unknown(params, cls.parameter_names())
        return super().__new__(cls)

    @classmethod
    def parameter_names(cls) -> list[str]:
        return [field.name for field in fields(cls)]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        makers = filter(None, (vars(cls).get("__init__") for cls in type(self).__mro__[:-1]))
        own = [name for maker in makers for name in _arguments(maker) if hasattr(self, name)]
        return {name: getattr(self, name) for name in [*self.parameter_names(), *own]}

    def set_params(self, **params: Any) -> Self:
        self._refuse_unknown(params, list(self.get_params()))
        vars(self).update(params)
        return self

    def set_fit_request(self, **requests: bool | str | None) -> Self:
        """Say which arguments of `fit` scikit-learn's metadata routing is to pass on."""
        return self._request("fit", requests)

    def set_score_request(self, **requests: bool | str | None) -> Self:
        """Say the same for `score`, which otherwise gets `sample_weight` whenever `fit` does."""
        return self._request("score", requests)

    def get_metadata_routing(self) -> Any:
        from sklearn.utils.metadata_routing import MetadataRequest  # Only scikit-learn calls this.

        routing, requests = MetadataRequest(type(self).__name__), dict(self._requests)
        for method in ("fit", "score"):
            for name in self._routed_arguments(method):
                alias = requests.get((method, name), requests.get(("fit", name)))
                getattr(routing, method).add_request(param=name, alias=alias)
        return routing

    def __sklearn_clone__(self) -> Self:
        from sklearn.base import clone

        params = {name: clone(value, safe=False) for name, value in self.get_params().items()}
        names = _arguments(type(self).__init__)
        twin = type(self)(**{name: params[name] for name in names if name in params})
        vars(twin).update(params, _requests=self._requests)
        return twin

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags

        # It is no classifier, as those are split by strata, and a list of labels is in none.
        inputs = InputTags(two_d_array=False, three_d_array=True, string=True, dict=True)
        return Tags(estimator_type=None, target_tags=TargetTags(required=False), input_tags=inputs)

    def __repr__(self) -> str:
        defaults = {field.name: field.default for field in fields(self)}
        params = self.get_params().items()
        changed = (f"{k}={v!r}" for k, v in params if repr(v) != repr(defaults.get(k)))
        return f"{type(self).__name__}({', '.join(changed)})"

    def _request(self, method: str, requests: dict[str, bool | str | None]) -> Self:
        self._refuse_unknown(requests, self._routed_arguments(method))
        self._requests += tuple(((method, name), alias) for name, alias in requests.items())
        return self

    def _routed_arguments(self, method: str) -> list[str]:
        return [name for name in _arguments(getattr(type(self), method)) if name not in ("X", "y")]

    @classmethod
    def _refuse_unknown(cls, params: Iterable[str], names: list[str]) -> None:
        for name in params:
            if name == "warm_start" and name not in names:
                raise ValueError("warm_start is an argument of fit: fit(X, y, warm_start=trained)")
            if name not in names:
                raise ValueError(
                    f"unknown parameter {name!r}; {cls.__name__} takes {', '.join(names)}"
                )


def _arguments(method: Callable[..., Any]) -> list[str]:
    """The names of a method's arguments, without `self`, `*args` and `**kwargs`."""
    _, *arguments = inspect.signature(method).parameters.values()
    return [a.name for a in arguments if a.kind not in (a.VAR_POSITIONAL, a.VAR_KEYWORD)]
