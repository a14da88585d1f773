-- Counts that triggers keep in step, so that no summary takes longer as a dataset grows.
-- Sums are in billionths: whole numbers can be added and taken away again without drifting.
ALTER TABLE datasets ADD COLUMN trace_count INTEGER NOT NULL DEFAULT 0;
UPDATE datasets SET trace_count = (SELECT count(*) FROM traces WHERE dataset_id = datasets.id);
CREATE TRIGGER count_new_trace AFTER INSERT ON traces BEGIN
    UPDATE datasets SET trace_count = trace_count + 1 WHERE id = new.dataset_id;
END;

-- Each result as it is shown and counted. `step` is its tenth of the chance of present, or -1.
CREATE VIEW counted_results AS SELECT
    id, revision_id, is_current, dataset_id, scorer_id, version_id,
    iif(status = 'failed', 'failed', coalesce(learned_verdict, verdict, 'unknown')) AS shown,
    coalesce(min(CAST(coalesce(learned_p_present, p_present) * 10 AS INTEGER), 9), -1) AS step,
    1 AS size,
    score NOT NULL AS scored,
    CAST(coalesce(learned_score, score, 0) * 1e9 + 0.5 AS INTEGER) AS score_sum,
    coalesce(learned_confidence, confidence) NOT NULL AS with_confidence,
    CAST(coalesce(learned_confidence, confidence, 0) * 1e9 + 0.5 AS INTEGER) AS confidence_sum
FROM results;

-- Of current revisions. A row stays at size 0, and so tells that such results exist.
CREATE TABLE result_counts (
    dataset_id INTEGER NOT NULL,
    scorer_id INTEGER NOT NULL,
    version_id INTEGER NOT NULL,
    shown TEXT NOT NULL,
    step INTEGER NOT NULL,
    size INTEGER NOT NULL,
    scored INTEGER NOT NULL,
    score_sum INTEGER NOT NULL,
    with_confidence INTEGER NOT NULL,
    confidence_sum INTEGER NOT NULL,
    PRIMARY KEY (dataset_id, scorer_id, version_id, shown, step)
) WITHOUT ROWID;
INSERT INTO result_counts
    SELECT dataset_id, scorer_id, version_id, shown, step, sum(is_current), sum(is_current * scored),
        sum(is_current * score_sum), sum(is_current * with_confidence), sum(is_current * confidence_sum)
    FROM counted_results GROUP BY 1, 2, 3, 4, 5;

-- Inserting here adds a result to the counts, or with a `weight` of -1 takes it out.
CREATE VIEW result_changes (result_id, weight) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER count_result INSTEAD OF INSERT ON result_changes BEGIN
    INSERT INTO result_counts
        SELECT dataset_id, scorer_id, version_id, shown, step, new.weight, new.weight * scored,
            new.weight * score_sum, new.weight * with_confidence, new.weight * confidence_sum
        FROM counted_results WHERE id = new.result_id
        ON CONFLICT DO UPDATE SET size = size + excluded.size, scored = scored + excluded.scored,
            score_sum = score_sum + excluded.score_sum,
            with_confidence = with_confidence + excluded.with_confidence,
            confidence_sum = confidence_sum + excluded.confidence_sum;
END;
CREATE TRIGGER count_new_result AFTER INSERT ON results
    BEGIN INSERT INTO result_changes VALUES (new.id, new.is_current); END;
CREATE TRIGGER uncount_changing_result BEFORE UPDATE ON results
    BEGIN INSERT INTO result_changes VALUES (old.id, -old.is_current); END;
CREATE TRIGGER count_changed_result AFTER UPDATE ON results
    BEGIN INSERT INTO result_changes VALUES (new.id, new.is_current); END;

-- In the order of what is shown, so that the traces with one verdict lie together.
DROP INDEX current_results;
CREATE INDEX current_results ON results (
    dataset_id, scorer_id, version_id,
    iif(status = 'failed', 'failed', coalesce(learned_verdict, verdict, 'unknown')), revision_id,
    status, verdict, learned_verdict, p_present, learned_p_present, score, learned_score, confidence,
    learned_confidence, is_current
) WHERE is_current = 1;

-- Like results, grades now repeat their dataset and whether their revision is current.
ALTER TABLE grades RENAME TO old_grades;
CREATE TABLE grades (
    revision_id INTEGER NOT NULL REFERENCES revisions,
    rubric TEXT NOT NULL,
    scorer_id INTEGER NOT NULL REFERENCES scorer_versions,
    dataset_id INTEGER NOT NULL REFERENCES datasets,
    is_current INTEGER NOT NULL,
    score REAL,
    band TEXT,
    passed INTEGER,
    metrics TEXT NOT NULL,
    PRIMARY KEY (revision_id, rubric, scorer_id)
) WITHOUT ROWID;
CREATE INDEX current_grades ON grades (dataset_id, scorer_id, rubric, passed, band, score, is_current)
    WHERE is_current = 1;

CREATE VIEW counted_grades AS SELECT
    revision_id, is_current, dataset_id, scorer_id, rubric,
    CASE passed WHEN 1 THEN 'passed' WHEN 0 THEN 'not_passed' ELSE 'undecided' END AS shown,
    coalesce(band, '') AS band,
    metrics,
    1 AS size,
    score NOT NULL AS scored,
    CAST(coalesce(score, 0) * 1e9 + 0.5 AS INTEGER) AS score_sum
FROM grades;

CREATE TABLE grade_counts (
    dataset_id INTEGER NOT NULL,
    scorer_id INTEGER NOT NULL,
    rubric TEXT NOT NULL,
    shown TEXT NOT NULL,
    band TEXT NOT NULL,
    metrics TEXT NOT NULL,
    size INTEGER NOT NULL,
    scored INTEGER NOT NULL,
    score_sum INTEGER NOT NULL,
    PRIMARY KEY (dataset_id, scorer_id, rubric, shown, band, metrics)
) WITHOUT ROWID;

CREATE VIEW grade_changes (revision_id, rubric, scorer_id, weight) AS SELECT NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER count_grade INSTEAD OF INSERT ON grade_changes WHEN new.weight BEGIN
    INSERT INTO grade_counts
        SELECT dataset_id, scorer_id, rubric, shown, band, metrics, new.weight, new.weight * scored,
            new.weight * score_sum
        FROM counted_grades
        WHERE (revision_id, rubric, scorer_id) = (new.revision_id, new.rubric, new.scorer_id)
        ON CONFLICT DO UPDATE SET size = size + excluded.size, scored = scored + excluded.scored,
            score_sum = score_sum + excluded.score_sum;
END;
CREATE TRIGGER count_new_grade AFTER INSERT ON grades BEGIN
    INSERT INTO grade_changes VALUES (new.revision_id, new.rubric, new.scorer_id, new.is_current);
END;
CREATE TRIGGER uncount_changing_grade BEFORE UPDATE ON grades BEGIN
    INSERT INTO grade_changes VALUES (old.revision_id, old.rubric, old.scorer_id, -old.is_current);
END;
CREATE TRIGGER count_changed_grade AFTER UPDATE ON grades BEGIN
    INSERT INTO grade_changes VALUES (new.revision_id, new.rubric, new.scorer_id, new.is_current);
END;

INSERT INTO grades
    SELECT r.id, rubric, scorer_id, dataset_id, t.revision_id = r.id, score, band, passed, metrics
    FROM old_grades g JOIN revisions r ON r.id = g.revision_id JOIN traces t ON t.id = r.trace_id;
DROP TABLE old_grades;

-- The hash of the built-in rubrics' file as last installed, so that opening need not parse it.
CREATE TABLE installed_files (name TEXT PRIMARY KEY, hash TEXT NOT NULL) WITHOUT ROWID;
