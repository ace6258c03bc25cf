"""The table of cases. A case's first job is the baseline of its ratios; each job has targets."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from benchmarks import corpora
from benchmarks.clients import Client
from benchmarks.hmm import Hmm
from benchmarks.jobs import (
    Ask,
    Gradient,
    Job,
    Marginals,
    NoOptions,
    SklearnFits,
    Tag,
    TrainCommand,
    TrainedModel,
    Tune,
    Words,
)
from benchmarks.layers import SHAPES, Layer
from benchmarks.start_up import StartUp
from benchmarks.targets import (
    Target,
    faster,
    objective_within,
    peak_under,
    score_between,
    score_within,
)
from benchmarks.tools import EPOCHS, CRFsuite, FastCRF, PurePython, Route
from benchmarks.workloads import DIMENSIONS, chunk_features, chunk_features_by_token

Jobs = dict[Job, Sequence[Target]]


class Case(NamedTuple):
    description: str
    jobs: Jobs


BASELINE = FastCRF(1, build="baseline")
SMALL = 50  # Sentences that pure Python trains on in well under a minute.
SAME_OPTIMUM = objective_within(1e-4)
SAME_CHUNKER = SAME_OPTIMUM, score_between(93.46, 93.66)


def fits(workload: str, *targets: Target, route: Route = "objects") -> Jobs:
    """CRFsuite, then fastcrf on one and on two threads with the same targets."""
    return {
        TrainedModel(workload, CRFsuite()): [],
        TrainedModel(workload, FastCRF(1, route=route)): targets,
        TrainedModel(workload, FastCRF(2, route=route)): targets,
    }


def race(
    workload: str, ratios: tuple[int, int], *targets: Target, sentences: int | None = None
) -> Jobs:
    """`fits` with a ratio for each number of threads, and then the baseline kernels."""
    return {
        TrainedModel(workload, CRFsuite(), sentences): [],
        **{
            TrainedModel(workload, FastCRF(n), sentences): [faster(ratios[n - 1]), *targets]
            for n in (1, 2)
        },
        TrainedModel(workload, BASELINE, sentences): [faster(1), *targets],
    }


def template_against(features: Callable[..., list[Any]], *ratios: int) -> Jobs:
    tools = *(FastCRF(n, route="template") for n in (1, 2)), replace(BASELINE, route="template")
    return {
        Tag(TrainedModel("chunk", CRFsuite()), features): [],
        **{
            Tag(TrainedModel("chunk", tool)): [faster(r)]
            for tool, r in zip(tools, ratios, strict=False)
        },
    }


CASES = {
    "fit-chunk": Case(
        "Chunking from Python lists, to convergence.",
        race("chunk", (20, 35), *SAME_CHUNKER)
        | {TrainedModel("chunk", CRFsuite(stand_in=True)): [faster(8), *SAME_CHUNKER]},
    ),
    "fit-chunk-template": Case(
        "fastcrf expands a template over (word, POS) rows; CRFsuite is given ready lists.",
        fits("chunk", *SAME_CHUNKER, route="template"),
    ),
    "fit-chunk-file": Case(
        "fastcrf reads a feature file; CRFsuite is given ready lists.",
        fits("chunk", *SAME_CHUNKER, route="feature file"),
    ),
    "fit-chunk-all": Case(
        "Chunking with a weight for every attribute and label.",
        race("chunk-all", (12, 20), SAME_OPTIMUM, peak_under(650)),
    ),
    "fit-ner": Case(
        "Spanish named entities from dicts, with L1 and L2, for 100 iterations.",
        race("ner", (12, 20), SAME_OPTIMUM),
    ),
    "fit-ner-full": Case("The same, to convergence.", race("ner-full", (50, 80), SAME_OPTIMUM)),
    "fit-pos": Case(
        "English parts of speech, to convergence.", race("pos", (20, 35), SAME_OPTIMUM)
    ),
    "fit-morph": Case("Czech morphology, about 300 labels.", race("morph", (30, 50), SAME_OPTIMUM)),
    "fit-ocr": Case(
        "Handwritten words from arrays of 128 pixels and a bias; CRFsuite gets dicts.",
        fits("ocr", faster(15), SAME_OPTIMUM, score_between(85.6, 86.0)),
    ),
    "fit-embeddings": Case(
        f"The same words as {DIMENSIONS} real numbers a letter.",
        fits("embeddings", faster(30), SAME_OPTIMUM),
    ),
    "fit-partial": Case(
        "Chunking with half of the labels hidden at random, beside the same with all of them.",
        {
            TrainedModel("chunk", FastCRF(2, route="template")): [],
            TrainedModel("chunk-partial", FastCRF(2, route="template")): [score_within(1.5)],
        },
    ),
    "fit-edges": Case(
        "Chunking with a small template in which the part of speech weighs each pair of labels.",
        {TrainedModel("chunk-edges", FastCRF(2, route="template")): []},
    ),
    "fit-small": Case(
        f"Chunking on {SMALL} sentences, to convergence.",
        race("chunk", (5, 5), SAME_OPTIMUM, sentences=SMALL)
        | {TrainedModel("chunk", PurePython(), SMALL): []},
    ),
    **{
        f"{algorithm}-chunk": Case(
            f"{epochs} epochs, each side with its own measure of the loss.",
            {
                TrainedModel("chunk", CRFsuite(algorithm)): [],
                TrainedModel("chunk", FastCRF(1, algorithm)): [faster(8), score_within(0.3)],
                TrainedModel("chunk", CRFsuite(algorithm, stand_in=True)): [
                    faster(8),
                    score_within(0.3),
                ],
            },
        )
        for algorithm, epochs in EPOCHS.items()
    },
    "tune-ner": Case(
        "A search of 20 settings in 3 folds, with its final fit, against five plain fits.",
        {SklearnFits("ner", 5): [], Tune("ner"): [faster(1)]},
    ),
    "raw-text": Case(
        "Spanish entities from words alone: on gold tokens, and from spans and running text.",
        {
            Words(corpora.SPANISH_NER, raw=False): [],
            Words(corpora.SPANISH_NER, raw=True): [score_within(1.5)],
        },
    ),
    **{
        f"tag-{workload}": Case(
            "Tagging the test set from dicts or lists.",
            {
                Tag(TrainedModel(workload, CRFsuite())): [],
                Tag(TrainedModel(workload, FastCRF(1))): [faster(8)],
                Tag(TrainedModel(workload, FastCRF(2))): [],
                Tag(TrainedModel(workload, BASELINE)): [faster(1)],
            },
        )
        for workload in ("ner", "chunk", "morph")
    },
    "marginals-ner": Case(
        "Every label's marginal, from dicts. The stand-in returns dicts too, and not arrays.",
        {
            Marginals(TrainedModel("ner", CRFsuite())): [],
            Marginals(TrainedModel("ner", FastCRF(1))): [faster(10)],
            Marginals(TrainedModel("ner", BASELINE)): [faster(1)],
            Marginals(TrainedModel("ner", CRFsuite(stand_in=True))): [],
        },
    ),
    **{
        f"tag-{client}": Case(
            f"`Tagger.tag`, once for each short sequence, with the features of {client}.",
            {Client(client, CRFsuite()): [], Client(client, CRFsuite(stand_in=True)): [faster(4)]},
        )
        for client in ("usaddress", "nltk")
    },
    "tag-words": Case(
        "From (word, POS) rows: the chunk template against Python code that goes token by token.",
        template_against(chunk_features_by_token, 100, 150, 1),
    ),
    "tag-words-tuned": Case(
        "The same, against Python code that is tuned to build a whole feature at a time.",
        template_against(chunk_features, 2, 2),
    ),
    **{
        f"torch-{'decode' if decode else 'train'}-{'x'.join(map(str, shape))}": Case(
            f"The layer's {'decode' if decode else 'loss and backward'}, on padded rows.",
            {
                Layer("pytorch-crf", shape, decode): [],
                Layer("fastcrf", shape, decode): [faster(target)],
            },
        )
        for shape, target in SHAPES.items()
        for decode in (False, True)
    },
    **{
        f"hmm-{work}": Case(
            "An HMM for parts of speech, from lists of words, on one thread.",
            {Hmm("NLTK", work == "tag"): [], Hmm("fastcrf", work == "tag"): [faster(20)]},
        )
        for work in ("fit", "tag")
    },
    "questions": Case(
        "Each way of predicting, on chunk's test set from rows, on one thread.",
        {
            Ask(TrainedModel("chunk", FastCRF(1, route="template")), *question): []
            for question in [
                ("predict",),
                ("predict_proba",),
                ("predict_pair_proba",),
                ("predict_spans",),
                ("predict_nbest", (10,)),
                ("sample", (10,)),
            ]
        },
    ),
    "gradient": Case(
        "One loss and gradient on chunk. Pure Python runs on a slice, so the ratio is per token.",
        {
            Gradient("chunk", PurePython(), sentences=300): [],
            Gradient("chunk", FastCRF(1)): [faster(1000)],
        },
    ),
    **{
        f"gradient-{workload}": Case("One loss and gradient.", {Gradient(workload, FastCRF(1)): []})
        for workload in ("ner", "pos")
    },
    "start-up": Case(
        "Against `import numpy`, which the others do first. The models are chunk's.",
        {
            StartUp("import numpy"): [],
            StartUp("import fastcrf", "import numpy"): [faster(2)],
            StartUp("from fastcrf import CRF", "import numpy"): [],
            StartUp("load(MODEL)", "from fastcrf import load", TrainedModel("chunk", FastCRF(2))): [
                faster(1)
            ],
            StartUp(
                "Tagger().open(MODEL)",
                "from pycrfsuite import Tagger",
                TrainedModel("chunk", CRFsuite()),
            ): [],
        },
    ),
    "train-command": Case(
        "`fastcrf train` with the chunk template. Time and memory are the whole process's.",
        {TrainCommand(): [peak_under(250)]},
    ),
    "no-options-chunk": Case(
        "`CRF().fit(read_conll(path))` on CoNLL-2000 chunking.",
        {NoOptions(corpora.CONLL2000): [score_between(93.9)]},
    ),
    "no-options-ner": Case(
        "`CRF().fit(read_conll(path))` on CoNLL-2002 Spanish, scored on esp.testb.",
        {NoOptions(corpora.SPANISH_NER): [score_between(80.0)]},
    ),
    "no-options-upos": Case(
        "`CRF().fit(read_conll(path))` on the UPOS tags of UD English EWT.",
        {NoOptions(corpora.ENGLISH_UPOS): [score_between(94.7)]},
    ),
}
