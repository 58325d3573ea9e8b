#!/usr/bin/env bats
# nn-eval's figures against scikit-learn's. `make check-interop` runs it.

load ../cli/common

@test "scikit-learn: auc, average precision and the best F1, with few ties and with many" {
    numpy <<'EOF'
from networks import *
from sklearn import metrics
make_mirror("model.nnt", ["a", "b"])
random = np.random.default_rng(1)
# The last scale makes many probabilities exactly 0 or 1.
cases = (9, 0.5, 0, 1), (5000, 0.3, 9, 1), (5000, 0.02, 0, 1), (999, 0.6, 1, 60)
for rows, share, digits, scale in cases:
    truth = random.random(rows) < share
    logits = scale * (truth + random.normal(size=rows)).round(digits)
    save("data.nnt", data(np.c_[0 * logits, logits], ["ab"[int(row)] for row in truth]))
    table = np.loadtxt(shell("nn-predict --probabilities model.nnt data.nnt").splitlines()[1:])
    for name, wanted, score in ("a", ~truth, table[:, 1]), ("b", truth, table[:, 2]):
        got = figures(f"nn-eval --positive {name} model.nnt data.nnt")
        precision, recall, _ = metrics.precision_recall_curve(wanted, score)
        best = (2 * precision * recall / np.maximum(precision + recall, 1e-300)).max()
        for ours, theirs in [
            (got["auc"], metrics.roc_auc_score(wanted, score)),
            (got["average_precision"], metrics.average_precision_score(wanted, score)),
            (got["best_f1"], best),
            (got["best_f1"], metrics.f1_score(wanted, score >= got["best_f1_threshold"])),
        ]:
            assert abs(ours - theirs) < 1e-12, (rows, name, got, theirs)
EOF
}

@test "scikit-learn: permutation importance, for classes and for a regression" {
    numpy <<'EOF'
from networks import *
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression, LogisticRegression
random = np.random.default_rng(1)
x = random.normal(size=(3000, 4))
y = x @ [2, -1, 0.5, 0] + random.normal(size=len(x))
y = (y - y.mean()) / y.std()
for peer, truth, answers, layers, scoring in [
    (LinearRegression(), y, y[:, None], "dense", "neg_mean_squared_error"),
    (LogisticRegression(), y > 0, list(np.where(y > 0, "b", "a")), "dense softmax", "neg_log_loss"),
]:
    peer.fit(x, truth)
    save("data.nnt", data(x, answers))
    shell(f"nn-init --data data.nnt {layers} -o model.nnt")
    def choose(name, shape):
        values = np.zeros(shape)
        values[-1:] = peer.coef_ if "weight" in name else peer.intercept_
        return values
    set_weights("model.nnt", choose)
    got = figures("nn-eval --importance --repeats 30 model.nnt data.nnt")
    ours = [got[f"importance.{column}"] for column in range(1, 5)]
    theirs = permutation_importance(peer, x, truth, scoring=scoring, n_repeats=30, random_state=1)
    assert np.allclose(ours, theirs.importances_mean, 0.04, 1e-3), (ours, theirs.importances_mean)
EOF
}
