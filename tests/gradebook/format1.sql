-- A synthetic term, as version 0.1.0 stored it, dumped by sqlite3.
BEGIN TRANSACTION;
CREATE TABLE attempts (
    id INTEGER PRIMARY KEY, assignment TEXT NOT NULL, sender TEXT NOT NULL, files TEXT NOT NULL,
    collected REAL NOT NULL, time REAL, trusted INTEGER NOT NULL, flagged_late INTEGER,
    flagged_against REAL, reference TEXT NOT NULL);
INSERT INTO "attempts" VALUES(1,'hw1','ed','9fa8bfc89e8118e2b073514d713ffb47899637021a0a1d01bc3a12319077f920',1.79906275611067485806e+09,1583082000.0,1,NULL,NULL,'');
INSERT INTO "attempts" VALUES(2,'hw1','ada','c5f49f8002de0ecc510a8980e7555c1971ab2a7705ab877ef2c732cf7bf94a6c',1.79906275647671961789e+09,1582995600.0,1,NULL,NULL,'');
INSERT INTO "attempts" VALUES(3,'hw1','ada','ed797869bc2b0f976441b5b403a5bd436ac282eac5782e0d2c543220bf223474',1.79906275648034310338e+09,1583082000.0,1,NULL,NULL,'');
INSERT INTO "attempts" VALUES(4,'hw1','bo','e147d65470cc113384c7cfca8b3ca96a8a28dcceb365ebfa328d125745bd0651',1.79906275648363947871e+09,1583254800.0,1,NULL,NULL,'');
INSERT INTO "attempts" VALUES(5,'hw1','nickname','c5f49f8002de0ecc510a8980e7555c1971ab2a7705ab877ef2c732cf7bf94a6c',1.79906275648697328573e+09,NULL,0,1,1583082000.0,'');
CREATE TABLE blobs (digest TEXT PRIMARY KEY, content BLOB NOT NULL);
INSERT INTO "blobs" VALUES('7351a547277e1acebb606b69f4c3ecf5a505b57fad6e29a7f7cfea34aa76851f',X'64656620646F75626C652878293A0A2020202072657475726E2032202A20780A0A646566207371756172652878293A0A2020202072657475726E2078202B20780A232066697273740A');
INSERT INTO "blobs" VALUES('d4c58787e010fe330456aa637a17e25f5499296084c8526d7d28a82ae734e352',X'64656620646F75626C652878293A0A2020202072657475726E2032202A20780A0A646566207371756172652878293A0A2020202072657475726E2078202B20780A');
INSERT INTO "blobs" VALUES('d32718b4edb8d1f67501fcbe7d9272f5c458064e2e076e0d0816f62c42b98f4a',X'64656620646F75626C652878293A0A2020202072657475726E2032202A20780A0A646566207371756172652878293A0A2020202072657475726E2078202A20780A');
INSERT INTO "blobs" VALUES('13d18470ca87cc335a83f22360cbe2481badb74fa3475eedbc4356b88da989d1',X'2323207768790A0A427920696E64756374696F6E2E0A');
INSERT INTO "blobs" VALUES('27da784cf3d1335d754375c3d01728e95eedca4d6e0127e78966d789d0ab8fbd',X'2323207768790A0A436C6561722E0A');
CREATE TABLE changes (
    id INTEGER PRIMARY KEY, student TEXT NOT NULL, assignment TEXT NOT NULL, kind TEXT NOT NULL,
    item TEXT NOT NULL, value NUMERIC, reason TEXT NOT NULL, author TEXT NOT NULL,
    time REAL NOT NULL);
INSERT INTO "changes" VALUES(1,'ed','hw1','discard','1',1,'','staff',1.79906275647371912003e+09);
INSERT INTO "changes" VALUES(2,'bo','hw1','extension','days',1,'Ill.','staff',1.79906275693404603009e+09);
INSERT INTO "changes" VALUES(3,'cy','hw1','override','square',5,'A typo.','staff',1.79906275694438076021e+09);
INSERT INTO "changes" VALUES(4,'di','hw1','excusal','',1,'','staff',1.79906275694767570495e+09);
INSERT INTO "changes" VALUES(5,'ed','hw1','discard','1',NULL,'','staff',1.7990627569528923035e+09);
CREATE TABLE comments (
    assignment TEXT NOT NULL, question TEXT NOT NULL, text TEXT NOT NULL,
    UNIQUE (assignment, question, text));
INSERT INTO "comments" VALUES('hw1','why','Say why.');
CREATE TABLE files (digest TEXT PRIMARY KEY, manifest TEXT NOT NULL);
INSERT INTO "files" VALUES('9fa8bfc89e8118e2b073514d713ffb47899637021a0a1d01bc3a12319077f920','[{"sums.py": "7351a547277e1acebb606b69f4c3ecf5a505b57fad6e29a7f7cfea34aa76851f"}, [], null]');
INSERT INTO "files" VALUES('c5f49f8002de0ecc510a8980e7555c1971ab2a7705ab877ef2c732cf7bf94a6c','[{"sums.py": "d4c58787e010fe330456aa637a17e25f5499296084c8526d7d28a82ae734e352"}, [], null]');
INSERT INTO "files" VALUES('ed797869bc2b0f976441b5b403a5bd436ac282eac5782e0d2c543220bf223474','[{"hw1_written.md": "13d18470ca87cc335a83f22360cbe2481badb74fa3475eedbc4356b88da989d1", "sums.py": "d32718b4edb8d1f67501fcbe7d9272f5c458064e2e076e0d0816f62c42b98f4a"}, [], null]');
INSERT INTO "files" VALUES('e147d65470cc113384c7cfca8b3ca96a8a28dcceb365ebfa328d125745bd0651','[{"hw1_written.md": "27da784cf3d1335d754375c3d01728e95eedca4d6e0127e78966d789d0ab8fbd", "sums.py": "d4c58787e010fe330456aa637a17e25f5499296084c8526d7d28a82ae734e352"}, [], null]');
CREATE TABLE marks (
    id INTEGER PRIMARY KEY, attempt INTEGER NOT NULL, question TEXT NOT NULL,
    answer TEXT NOT NULL, rubric TEXT NOT NULL, items TEXT NOT NULL, points NUMERIC,
    comment TEXT NOT NULL, marker TEXT NOT NULL, time REAL NOT NULL);
INSERT INTO "marks" VALUES(1,3,'why','"By induction."','["Base.", "Step."]','[0, 1]',NULL,'Good.','staff',1.79906275692302775387e+09);
INSERT INTO "marks" VALUES(2,4,'why','"Clear."','["Base.", "Step."]','[]',1.5,'','staff',1.79906275692982792853e+09);
CREATE TABLE reported (
    student TEXT NOT NULL, assignment TEXT NOT NULL, score NUMERIC NOT NULL,
    PRIMARY KEY (student, assignment));
INSERT INTO "reported" VALUES('ed','hw1',10);
INSERT INTO "reported" VALUES('ada','hw1',10);
INSERT INTO "reported" VALUES('bo','hw1',4);
INSERT INTO "reported" VALUES('cy','hw1',4);
CREATE TABLE results (
    id INTEGER PRIMARY KEY, assignment TEXT NOT NULL, files TEXT NOT NULL, stamp TEXT NOT NULL,
    sandbox INTEGER NOT NULL, scores TEXT NOT NULL, written TEXT NOT NULL, record TEXT NOT NULL);
INSERT INTO "results" VALUES(1,'hw1','9fa8bfc89e8118e2b073514d713ffb47899637021a0a1d01bc3a12319077f920','00b577b700427d79aa81c1114eb5f9f4',1,'{"double": 4, "square": 6}','{}','{"schema": 1, "assignment": "hw1", "score": 10, "max_score": 10, "exercises": [{"name": "double", "score": 4, "max_score": 4, "outcome": "passed", "mistake": null, "feedback": "", "checks": [{"claim": "Double.", "passed": true}], "file": "sums.py", "line": 1, "output": "", "fingerprint": null}, {"name": "square", "score": 6, "max_score": 6, "outcome": "passed", "mistake": null, "feedback": "", "checks": [{"claim": "Square.", "passed": true}], "file": "sums.py", "line": 4, "output": "", "fingerprint": null}], "notes": [], "attention": [], "protections": ["landlock", "seccomp", "rlimits"]}');
INSERT INTO "results" VALUES(2,'hw1','ed797869bc2b0f976441b5b403a5bd436ac282eac5782e0d2c543220bf223474','40fd43eb93c6b01403d6e1cbb52fd422',1,'{"double": 4, "square": 6}','{"why": "By induction."}','{"schema": 1, "assignment": "hw1", "score": 10, "max_score": 10, "exercises": [{"name": "double", "score": 4, "max_score": 4, "outcome": "passed", "mistake": null, "feedback": "", "checks": [{"claim": "Double.", "passed": true}], "file": "sums.py", "line": 1, "output": "", "fingerprint": null}, {"name": "square", "score": 6, "max_score": 6, "outcome": "passed", "mistake": null, "feedback": "", "checks": [{"claim": "Square.", "passed": true}], "file": "sums.py", "line": 4, "output": "", "fingerprint": null}], "notes": [], "attention": [], "protections": ["landlock", "seccomp", "rlimits"]}');
INSERT INTO "results" VALUES(3,'hw1','e147d65470cc113384c7cfca8b3ca96a8a28dcceb365ebfa328d125745bd0651','40fd43eb93c6b01403d6e1cbb52fd422',1,'{"double": 4, "square": 0}','{"why": "Clear."}','{"schema": 1, "assignment": "hw1", "score": 4, "max_score": 10, "exercises": [{"name": "double", "score": 4, "max_score": 4, "outcome": "passed", "mistake": null, "feedback": "", "checks": [{"claim": "Double.", "passed": true}], "file": "sums.py", "line": 1, "output": "", "fingerprint": null}, {"name": "square", "score": 0, "max_score": 6, "outcome": "wrong", "mistake": "doubles", "feedback": "Failed: Square.\n  square(x=3)\n  gave 6\nThe result is 6; expected 9.\nThat doubles.", "checks": [{"claim": "Square.", "passed": false}], "file": "sums.py", "line": 4, "output": "", "fingerprint": "ddd988a75135"}], "notes": [], "attention": [], "protections": ["landlock", "seccomp", "rlimits"]}');
INSERT INTO "results" VALUES(4,'hw1','c5f49f8002de0ecc510a8980e7555c1971ab2a7705ab877ef2c732cf7bf94a6c','40fd43eb93c6b01403d6e1cbb52fd422',1,'{"double": 4, "square": 0}','{}','{"schema": 1, "assignment": "hw1", "score": 4, "max_score": 10, "exercises": [{"name": "double", "score": 4, "max_score": 4, "outcome": "passed", "mistake": null, "feedback": "", "checks": [{"claim": "Double.", "passed": true}], "file": "sums.py", "line": 1, "output": "", "fingerprint": null}, {"name": "square", "score": 0, "max_score": 6, "outcome": "wrong", "mistake": "doubles", "feedback": "Failed: Square.\n  square(x=3)\n  gave 6\nThe result is 6; expected 9.\nThat doubles.", "checks": [{"claim": "Square.", "passed": false}], "file": "sums.py", "line": 4, "output": "", "fingerprint": "ddd988a75135"}], "notes": [], "attention": [], "protections": ["landlock", "seccomp", "rlimits"]}');
CREATE TABLE senders (
    name TEXT PRIMARY KEY, student TEXT NOT NULL, clues TEXT NOT NULL, assigned INTEGER NOT NULL);
INSERT INTO "senders" VALUES('ed','ed','{}',0);
INSERT INTO "senders" VALUES('ada','ada','{}',0);
INSERT INTO "senders" VALUES('bo','bo','{}',0);
INSERT INTO "senders" VALUES('nickname','cy','{}',1);
CREATE TABLE students (
    id TEXT PRIMARY KEY, name TEXT NOT NULL, enrolled INTEGER NOT NULL, details TEXT NOT NULL);
INSERT INTO "students" VALUES('ada','Ada',1,'{"email": "ada@example.org"}');
INSERT INTO "students" VALUES('bo','Bo',1,'{"email": "bo@example.org"}');
INSERT INTO "students" VALUES('cy','Cy',1,'{"email": "cy@example.org"}');
INSERT INTO "students" VALUES('di','Di',1,'{"email": "di@example.org"}');
INSERT INTO "students" VALUES('ed','Ed',1,'{"email": "ed@example.org"}');
CREATE INDEX senders_by_student ON senders (student);
CREATE INDEX attempts_by_sender ON attempts (sender, assignment);
CREATE INDEX results_by_files ON results (files, assignment);
CREATE INDEX marks_by_attempt ON marks (attempt);
CREATE INDEX changes_by_student ON changes (student, assignment);
COMMIT;
PRAGMA user_version = 1;
