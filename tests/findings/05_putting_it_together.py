"""What chapter 5 says in words, checked against the variables of its kernel."""

import pytest


def _by(table, key):
    return {row[key]: row for row in table.to_dicts()}


def check_accuracy_is_unclear_but_flips_are_not(comparison, science, larger_result):
    rows = _by(comparison, "metric")
    assert rows["accuracy"]["low"] < 0 < rows["accuracy"]["difference"]
    assert rows["flip_rate"]["high"] < 0 < rows["worst_case_accuracy"]["low"]
    assert rows["flip_rate"]["second"] / rows["flip_rate"]["first"] == pytest.approx(
        1 / 3, abs=0.04
    )
    assert larger_result.rows.height / len(science) - 1 == pytest.approx(17, abs=1)


def check_the_glass_by_hand_is_the_librarys_first(larger, glass, bread, risk_by_hand, wordings):
    top = larger.blind_spots.row(0, named=True)
    assert (top["id"], top["look_alike_id"], top["answer"]) == (glass.id, bread.id, "wood")
    assert top["risk"] == pytest.approx(risk_by_hand, abs=1e-5)
    assert not wordings["correct"].any() and wordings["flipped"].sum() <= 1


def check_the_hypothesis_fails_and_the_record_stands_out(slopes, topics):
    spot, record, topic, on_topic, _, on_subject = slopes.to_dicts()
    assert -0.07 < spot["low"] < 0 < spot["high"] < 0.07
    assert record["low"] > 0 and record["estimate"] == slopes["estimate"].max()
    assert abs(topic["estimate"]) < 0.01 and on_topic["low"] < 0 < on_subject["low"]
    ends = topics.sort("accuracy")[[0, -1]]
    assert ends["accuracy"].round(2).to_list() == [0.25, 0.94] and topics.height == 25
    assert abs(ends["weight"].diff()[1]) < 0.05


def check_the_rule_held_out(held_out):
    fine, broad = (_by(part, "measure") for part in held_out.partition_by("grain"))
    assert fine["advice_right"]["gap"] == pytest.approx(-0.16, abs=0.005)
    assert abs(fine["weight"]["gap"]) < 0.01 and fine["misled"]["p5"] > 0
    assert broad["misled"]["p5"] < 0 < broad["misled"]["gap"] < fine["misled"]["gap"] / 4


def check_the_planted_topic_is_found(planted):
    assert planted.weak_spots["questions"].to_list() == [50] * 4
    [name] = planted.weak_spots.filter("weak")["slice"]
    assert "year" in name


def check_gpt_4(gpt4):
    right = (gpt4["accuracy"] * gpt4["questions"]).sum() / gpt4["questions"].sum()
    assert right == pytest.approx(0.78, abs=0.005)
    accuracy = dict(gpt4.filter("weak")["slice", "accuracy"].rows())
    assert accuracy["(only numbers and symbols)"] < 0.02
    assert 0 < sum(share for name, share in accuracy.items() if "swap" in name) < 0.4


def check_the_two_candidates(comparison, larger):
    assert larger.weak_spots.height == 5 and not larger.weak_spots["weak"].any()
    spots = _by(comparison, "metric")["blind_spot_rate"]
    assert spots["difference"] < 0 < spots["high"] < 0.02


def check_both_solve_puzzles_without_telling_seatings_apart(small, larger):
    for result in (small, larger):
        tests = _by(result.seating.summary, "test")
        assert tests["accuracy"]["low"] > tests["accuracy"]["chance"]
        assert tests["recall"]["score"] <= tests["recall"]["chance"]


def check_averaging_steadies_the_small_model(flips_under_shuffle):
    (once, pooled), (larger_once, _) = flips_under_shuffle.values()
    assert pooled.sum() < once.sum() / 2 and larger_once.sum() <= 5


def check_what_the_repairs_buy(repaired):
    for table in repaired.values():
        _, average, abstain, control = table.to_dicts()
        assert average["calls"] == 4 and average["change_low"] <= 0 <= average["change_high"]
        assert abstain["change_high"] < 0 and control["answered"] == abstain["answered"]
        assert control["wrong"] == pytest.approx(abstain["wrong"], abs=0.035)
    right = repaired["flan-t5-small"]["right"]
    assert right[0] - right[2] > 0.1
    assert right[0] - right[1] == pytest.approx(0.08, abs=0.005)


def check_the_pilots(gaps):
    none, some = (gap.row(0, named=True) for gap in gaps)
    assert none["low"] < 0 < none["high"] and -0.3 < some["estimate"] < some["high"] < 0


def check_the_gate(audit, small, limits, checks):
    assert [check.name for check in audit.gate(small, **limits) if not check] == ["flip_rate"]
    assert all(checks)


def check_opinion_flips_the_most(larger):
    summary = larger.brittleness.summary.drop_nulls("flip_rate").sort("flip_rate")
    assert summary["transform"][-1] == "opinion"
