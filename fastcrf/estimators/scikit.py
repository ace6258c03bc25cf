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
    """The list that `predict` returns, with a result for each sequence.

    It differs from a plain list only in that `np.concatenate` can join several whose sequences
    differ in length. scikit-learn's `cross_val_predict` joins its folds' results in that way.

    Example:
        >>> import numpy as np
        >>> from fastcrf import Predictions
        >>> np.concatenate([Predictions([["B-PER", "O"]]), Predictions([["O"]])]).tolist()
        [['B-PER', 'O'], ['O']]
    """

    def __array_function__(self, function: Any, _: object, args: Any, kwargs: Any) -> Any:
        try:
            return function.__wrapped__(*args, **kwargs)
        except ValueError:
            if function is not np.concatenate or not all(type(a) is Predictions for a in args[0]):
                raise
            return np.fromiter(chain.from_iterable(args[0]), object)


class ScikitEstimator:
    """A base that makes a dataclass a scikit-learn estimator, with its fields as the parameters.

    A user's subclass may have its own constructor, whose arguments are then parameters too.
    """

    __dataclass_fields__: ClassVar[dict[str, Any]]
    # Each request for metadata routing is ((method, argument), value). A later one overrides.
    _requests: tuple[tuple[tuple[str, str], bool | str | None], ...] = ()

    def __new__(cls, *_: object, **params: object) -> Self:
        if cls.__module__.startswith("fastcrf."):  # A user's subclass may take more.
            cls._refuse_unknown(params, cls.parameter_names())
        return super().__new__(cls)

    @classmethod
    def parameter_names(cls) -> list[str]:
        """List the names of the parameters that the class declares as fields."""
        return [field.name for field in fields(cls)]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Read the estimator's parameters.

        Args:
            deep: This is accepted for scikit-learn's sake, and has no effect.

        Returns:
            A dict from each parameter's name to its value.

        Example:
            >>> from fastcrf import CRF
            >>> CRF(c1=0.1).get_params()["c1"]
            0.1
        """
        makers = filter(None, (vars(cls).get("__init__") for cls in type(self).__mro__[:-1]))
        own = [name for maker in makers for name in _arguments(maker) if hasattr(self, name)]
        return {name: getattr(self, name) for name in [*self.parameter_names(), *own]}

    def set_params(self, **params: Any) -> Self:
        """Change some parameters. Their values are checked when they are next used.

        `constraints`, `label_bias`, `tokenizer`, `log_space` and `n_jobs` apply at once to a
        trained model. The others apply to the next training.

        Args:
            **params: The new values, by name.

        Returns:
            This estimator.

        Raises:
            ValueError: If a name is not that of a parameter.

        Example:
            >>> from fastcrf import CRF
            >>> CRF().set_params(c1=0.1)
            CRF(c1=0.1)
        """
        self._refuse_unknown(params, list(self.get_params()))
        vars(self).update(params)
        return self

    def set_fit_request(self, **requests: bool | str | None) -> Self:
        """Say which arguments scikit-learn's metadata routing is to pass on to `fit`.

        Args:
            **requests: For each argument of `fit` but `X` and `y`: True to receive it, False not
                to, a str to receive the metadata of that name, or None to make passing it an error.

        Returns:
            This estimator.

        Example:
            >>> from fastcrf import CRF
            >>> CRF().set_fit_request(sample_weight=True)
            CRF()
        """
        return self._request("fit", requests)

    def set_score_request(self, **requests: bool | str | None) -> Self:
        """Say which arguments scikit-learn's metadata routing is to pass on to `score`.

        Without such a request, `score` gets `sample_weight` whenever `fit` does.

        Args:
            **requests: A value for `sample_weight`, as in `set_fit_request`.

        Returns:
            This estimator.

        Example:
            >>> from fastcrf import CRF
            >>> CRF().set_fit_request(sample_weight=True).set_score_request(sample_weight=False)
            CRF()
        """
        return self._request("score", requests)

    def get_metadata_routing(self) -> Any:
        """Return the requests of `fit` and `score` as scikit-learn's `MetadataRequest`."""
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

        # This is not tagged as a classifier, because scikit-learn would then stratify the folds by
        # class, and a sequence of labels has no single class.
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
