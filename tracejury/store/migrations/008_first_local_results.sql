-- The local scorer answers differently since format 1, so what it said then is no longer its own.
-- Those results stay in view, as the results of an imported scorer called like "local-0.1".
CREATE TEMP TABLE kept AS
SELECT max(id) AS id, substr(name, 1, 60) || '-0.1' AS name, fingerprint FROM scorer_versions
WHERE json_extract(profile, '$.kind') = 'local' AND id IN (SELECT scorer_id FROM results)
GROUP BY 2;
DELETE FROM kept WHERE name IN (SELECT name FROM definitions WHERE kind = 'scorer');

INSERT INTO definitions (kind, name, body, built_in)
SELECT 'scorer', name, json_object('name', name, 'kind', 'imported', 'revision', fingerprint), 0 FROM kept;
UPDATE scorer_versions SET name = kept.name FROM kept WHERE kept.id = scorer_versions.id;
UPDATE runs SET state = 'cancelled', message = 'The local scorer was upgraded. Score again.'
WHERE scorer_id IN (SELECT id FROM kept) AND state != 'done';
DROP TABLE kept;
