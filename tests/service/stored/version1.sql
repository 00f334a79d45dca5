BEGIN TRANSACTION;
CREATE TABLE shadowcat_deliveries (
	test INTEGER NOT NULL,
	position INTEGER NOT NULL,
	item TEXT NOT NULL,
	time TEXT NOT NULL,
	PRIMARY KEY (test, position),
	FOREIGN KEY(test) REFERENCES shadowcat_tests (serial)
);
INSERT INTO "shadowcat_deliveries" VALUES(1,1,'I3','2027-01-02T16:32:00.477+00:00');
INSERT INTO "shadowcat_deliveries" VALUES(1,2,'I4','2027-01-02T16:32:00.511+00:00');
INSERT INTO "shadowcat_deliveries" VALUES(1,3,'I2','2027-01-02T16:32:00.534+00:00');
INSERT INTO "shadowcat_deliveries" VALUES(2,1,'I5','2027-01-02T16:32:00.614+00:00');
INSERT INTO "shadowcat_deliveries" VALUES(2,2,'I8','2027-01-02T16:32:00.657+00:00');
INSERT INTO "shadowcat_deliveries" VALUES(3,1,'I6','2027-01-02T16:32:00.800+00:00');
INSERT INTO "shadowcat_deliveries" VALUES(3,2,'I7','2027-01-02T16:32:00.822+00:00');
CREATE TABLE shadowcat_designs (
	fingerprint TEXT NOT NULL,
	sources JSON NOT NULL,
	suffixes JSON NOT NULL,
	seed BIGINT NOT NULL,
	admitted BIGINT NOT NULL,
	usage BLOB,
	PRIMARY KEY (fingerprint)
);
INSERT INTO "shadowcat_designs" VALUES('d93cc43dc2ff2da0b8ed29a3ce9f91718f777873071acb4faae849d7395f0a9d','{}','[""]',3564502005258176248,2,X'01000000000000000100000001000000010000000000000000000000010000000100000000000000010000000100000001000000000000000000000000000000000000000100000000000000000000000000000000000000010000000000000000000000010000000000000000000000000000000000000001000000000000000000000001000000');
CREATE TABLE shadowcat_tests (
	serial INTEGER NOT NULL,
	id TEXT NOT NULL,
	examinee TEXT NOT NULL,
	attempt INTEGER NOT NULL,
	design TEXT NOT NULL,
	revision INTEGER NOT NULL,
	started TEXT NOT NULL,
	finished TEXT,
	result TEXT,
	state TEXT NOT NULL,
	PRIMARY KEY (serial),
	UNIQUE (examinee, attempt),
	UNIQUE (id),
	FOREIGN KEY(design) REFERENCES shadowcat_designs (fingerprint)
);
INSERT INTO "shadowcat_tests" VALUES(1,'878dfc72b7afbd1cb9b37d16f3f4425d','ada',1,'d93cc43dc2ff2da0b8ed29a3ce9f91718f777873071acb4faae849d7395f0a9d',3,'2027-01-02T16:32:00.431+00:00','2027-01-02T16:32:00.554+00:00','{"id":"878dfc72b7afbd1cb9b37d16f3f4425d","examinee":"ada","attempt":1,"design":"d93cc43dc2ff2da0b8ed29a3ce9f91718f777873071acb4faae849d7395f0a9d","reason":"length","theta":-0.11531498782776543,"se":0.7255817832398097,"length":3,"items":["I3","I4","I2"],"scores":[0,1,1],"columns":{"theta":-0.11531498782776543,"se":0.7255817832398097,"length":3},"given_way":{},"events":[]}','{"design":"d93cc43dc2ff2da0b8ed29a3ce9f91718f777873071acb4faae849d7395f0a9d","admission":{"seed":3564502005258176248,"number":0,"examinee":"ada","prior":null,"start":null,"seen":[],"excluded":[],"ineligible":"eAFjZGBgYGQEYigNAABGAAc="},"turns":[{"item":"I3","shadow":{"I3":0.5476089029870042,"I4":0.3025001596788736,"I7":0.1966120657111467},"path":"relaxation","event":null,"score":0,"theta":[-0.7035937790100385],"se":[0.82507690629721]},{"item":"I4","shadow":{"I2":0.19893978350266253,"I4":0.26136704045498327},"path":"relaxation","event":null,"score":1,"theta":[-0.28281159611129014],"se":[0.7578417361261198]},{"item":"I2","shadow":{"I2":0.18279080641762163},"path":"relaxation","event":null,"score":1,"theta":[-0.11531498782776543],"se":[0.7255817832398097]}],"withdrawn":[],"reason":"length","format":1}');
INSERT INTO "shadowcat_tests" VALUES(2,'6f97bee2f99dbcd10598d942f12f6f4b','bo',1,'d93cc43dc2ff2da0b8ed29a3ce9f91718f777873071acb4faae849d7395f0a9d',2,'2027-01-02T16:32:00.614+00:00','2027-01-02T16:32:00.677+00:00','{"id":"6f97bee2f99dbcd10598d942f12f6f4b","examinee":"bo","attempt":1,"design":"d93cc43dc2ff2da0b8ed29a3ce9f91718f777873071acb4faae849d7395f0a9d","reason":"ended","theta":0.6651687710720532,"se":0.8060024360676388,"length":1,"items":["I5"],"scores":[1],"columns":{"theta":0.6651687710720532,"se":0.8060024360676388,"length":1},"given_way":{},"events":[]}','{"design":"d93cc43dc2ff2da0b8ed29a3ce9f91718f777873071acb4faae849d7395f0a9d","admission":{"seed":3564502005258176248,"number":1,"examinee":"bo","prior":null,"start":null,"seen":[],"excluded":[],"ineligible":"eAFjZGdnZ2BkYGAE04wMAAHcADA="},"turns":[{"item":"I5","shadow":{"I5":0.770339730989662,"I6":0.434557358456585,"I8":0.18070664899408437},"path":"relaxation","event":null,"score":1,"theta":[0.6651687710720532],"se":[0.8060024360676388]},{"item":"I8","shadow":{"I6":0.48350797295735065,"I8":0.533426845260314},"path":"relaxation","event":null,"score":null,"theta":[],"se":[]}],"withdrawn":[],"reason":"ended","format":1}');
INSERT INTO "shadowcat_tests" VALUES(3,'38755c4e87337031b8b864030d4f01b9','ada',2,'d93cc43dc2ff2da0b8ed29a3ce9f91718f777873071acb4faae849d7395f0a9d',1,'2027-01-02T16:32:00.787+00:00',NULL,NULL,'{"design":"d93cc43dc2ff2da0b8ed29a3ce9f91718f777873071acb4faae849d7395f0a9d","admission":{"seed":3564502005258176248,"number":2,"examinee":"ada#2","prior":{"mean":[0.5],"covariance":[[1.0]],"correlation":null},"start":null,"seen":[],"excluded":["I1"],"ineligible":"eAFjZGFhYWBkACIgg5GRBQABIAAi"},"turns":[{"item":"I6","shadow":{"I2":0.13242518823430904,"I6":0.49000014298007305,"I7":0.23500387053818414},"path":"relaxation","event":null,"score":1,"theta":[1.0107156906441945],"se":[0.859749663174855]},{"item":"I7","shadow":{"I2":0.0979209412260172,"I7":0.24999299194640226},"path":"relaxation","event":null,"score":null,"theta":[],"se":[]}],"withdrawn":["I8"],"reason":null,"format":1}');
CREATE TABLE shadowcat_version (
	version INTEGER NOT NULL,
	PRIMARY KEY (version)
);
INSERT INTO "shadowcat_version" VALUES(1);
CREATE TABLE shadowcat_withdrawals (
	item TEXT NOT NULL,
	time TEXT NOT NULL,
	PRIMARY KEY (item)
);
INSERT INTO "shadowcat_withdrawals" VALUES('I8','2027-01-02T16:32:00.740+00:00');
COMMIT;
