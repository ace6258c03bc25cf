"""The objective against time, for iterative scaling, SGD and L-BFGS on one tagging problem."""

from paper import SYMBOLS, add_corpus, new_figure, parser_with_plot, read_words

from fastcrf import CRF

PAPER = "iterative scaling had not converged on its tagger after 2,000 iterations from zero"


def main() -> None:
    parser = parser_with_plot(__file__, __doc__)
    add_corpus(parser, "train")
    parser.add_argument("--sentences", type=int, default=2000, help="default: 2000")
    parser.add_argument("--iterations", type=int, default=2000, help="at most (default: 2000)")
    options = parser.parse_args()
    X, y = (part[: options.sentences] for part in read_words(options.train, options))
    runs = {
        algorithm: CRF(
            algorithm, template=SYMBOLS, max_iterations=options.iterations, n_jobs=1
        ).fit(X, y)
        for algorithm in ("iterative-scaling", "sgd", "lbfgs")
    }
    optimum = min(crf.loss_ for crf in runs.values())

    figure, (panel,) = new_figure(1)
    for algorithm, crf in runs.items():
        losses, seconds = zip(*crf.history_, strict=True)
        print(
            f"{algorithm}: {crf.loss_:,.2f} ({crf.loss_ / optimum - 1:.3%} above the best) after "
            f"{crf.n_iter_:,} iterations and {seconds[-1]:.2f} s; {crf.stop_reason_}"
        )
        panel.loglog(seconds, [loss / optimum - 1 for loss in losses], label=algorithm)
    print("paper:", PAPER)
    panel.set(xlabel="seconds", ylabel="objective / best - 1", ylim=(1e-5, None))
    panel.legend(frameon=False)
    figure.savefig(options.plot)


if __name__ == "__main__":
    main()
