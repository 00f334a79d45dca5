BEGIN TRANSACTION;
CREATE TABLE shadowcat_deliveries (
	test INTEGER NOT NULL,
	position INTEGER NOT NULL,
	item TEXT NOT NULL,
	time TEXT NOT NULL,
	PRIMARY KEY (test, position),
	FOREIGN KEY(test) REFERENCES shadowcat_tests (serial)
);
INSERT INTO "shadowcat_deliveries" VALUES(1,1,'I5','2027-01-02T16:51:16.193+00:00');
INSERT INTO "shadowcat_deliveries" VALUES(1,2,'I6','2027-01-02T16:51:16.214+00:00');
INSERT INTO "shadowcat_deliveries" VALUES(1,3,'I8','2027-01-02T16:51:16.233+00:00');
INSERT INTO "shadowcat_deliveries" VALUES(2,1,'I3','2027-01-02T16:51:16.289+00:00');
INSERT INTO "shadowcat_deliveries" VALUES(2,2,'I4','2027-01-02T16:51:16.310+00:00');
INSERT INTO "shadowcat_deliveries" VALUES(3,1,'I3','2027-01-02T16:51:16.422+00:00');
INSERT INTO "shadowcat_deliveries" VALUES(3,2,'I4','2027-01-02T16:51:16.425+00:00');
CREATE TABLE shadowcat_designs (
	fingerprint TEXT NOT NULL,
	sources JSON NOT NULL,
	suffixes JSON NOT NULL,
	seed BIGINT NOT NULL,
	admitted BIGINT NOT NULL,
	usage BLOB,
	PRIMARY KEY (fingerprint)
);
INSERT INTO "shadowcat_designs" VALUES('d93cc43dc2ff2da0b8ed29a3ce9f91718f777873071acb4faae849d7395f0a9d','{"design.toml": "ebcd21660f588067306df2508630214c1f5947d21a9d902d1e7a2efcc7548bcd", "items.csv": "c3f6981d3ca4cd443cff946b17f1c42b9059f1a3a89f19f2e0154977ad94f163"}','[""]',5670324280287183357,2,X'00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000200000001000000020000000100000001000000010000000100000000000000010000000000000000000000010000000100000001000000010000000000000001000000');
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
INSERT INTO "shadowcat_tests" VALUES(1,'fe22910843c35e3d2cd3a9c580bacc53','ada',1,'d93cc43dc2ff2da0b8ed29a3ce9f91718f777873071acb4faae849d7395f0a9d',3,'2027-01-02T16:51:16.134+00:00','2027-01-02T16:51:16.249+00:00','{"id":"fe22910843c35e3d2cd3a9c580bacc53","examinee":"ada","attempt":1,"design":"d93cc43dc2ff2da0b8ed29a3ce9f91718f777873071acb4faae849d7395f0a9d","reason":"length","theta":0.8118787989198448,"se":0.6244664118792818,"length":3,"items":["I5","I6","I8"],"scores":[0,1,1],"columns":{"theta":0.8118787989198448,"se":0.6244664118792818,"length":3},"given_way":{},"events":[]}','{"design":"d93cc43dc2ff2da0b8ed29a3ce9f91718f777873071acb4faae849d7395f0a9d","admission":{"seed":5670324280287183357,"number":0,"examinee":"ada","prior":null,"start":null,"seen":[],"excluded":[],"ineligible":"eAFjZGBkZGBgBEEwDQAAWgAJ"},"turns":[{"item":"I5","shadow":{"I5":0.770339730989662,"I6":0.434557358456585,"I8":0.18070664899408437},"path":"relaxation","event":null,"score":0,"theta":[-0.49771329353027793],"se":[0.826665266546565]},{"item":"I6","shadow":{"I2":0.19249702781985575,"I6":0.31162433665550054},"path":"relaxation","event":null,"score":1,"theta":[0.07454848351156763],"se":[0.7108536927410278]},{"item":"I8","shadow":{"I8":0.20659885674792638},"path":"relaxation","event":null,"score":1,"theta":[0.8118787989198448],"se":[0.6244664118792818]}],"withdrawn":[],"reason":"length","format":1}');
INSERT INTO "shadowcat_tests" VALUES(2,'940d70e66735ddd79bb1a9e5ad01f106','bo',1,'d93cc43dc2ff2da0b8ed29a3ce9f91718f777873071acb4faae849d7395f0a9d',2,'2027-01-02T16:51:16.289+00:00','2027-01-02T16:51:16.344+00:00','{"id":"940d70e66735ddd79bb1a9e5ad01f106","examinee":"bo","attempt":1,"design":"d93cc43dc2ff2da0b8ed29a3ce9f91718f777873071acb4faae849d7395f0a9d","reason":"ended","theta":0.40583517393578833,"se":0.8566784967326085,"length":1,"items":["I3"],"scores":[1],"columns":{"theta":0.40583517393578833,"se":0.8566784967326085,"length":1},"given_way":{},"events":[]}','{"design":"d93cc43dc2ff2da0b8ed29a3ce9f91718f777873071acb4faae849d7395f0a9d","admission":{"seed":5670324280287183357,"number":1,"examinee":"bo","prior":null,"start":null,"seen":[],"excluded":[],"ineligible":"eAFjYGBgYGdnZAdSYBoAATQALQ=="},"turns":[{"item":"I3","shadow":{"I1":0.17529031696832045,"I3":0.5476089029870042,"I4":0.3025001596788736},"path":"relaxation","event":null,"score":1,"theta":[0.40583517393578833],"se":[0.8566784967326085]},{"item":"I4","shadow":{"I2":0.13902838647926274,"I4":0.28791568898838416},"path":"relaxation","event":null,"score":null,"theta":[],"se":[]}],"withdrawn":[],"reason":"ended","format":1}');
INSERT INTO "shadowcat_tests" VALUES(3,'7e1ba28b579964e9c6124c07a3e8b3f4','ada',2,'d93cc43dc2ff2da0b8ed29a3ce9f91718f777873071acb4faae849d7395f0a9d',1,'2027-01-02T16:51:16.421+00:00',NULL,NULL,'{"design":"d93cc43dc2ff2da0b8ed29a3ce9f91718f777873071acb4faae849d7395f0a9d","admission":{"seed":5670324280287183357,"number":2,"examinee":"ada#2","prior":{"mean":[0.5],"covariance":[[1.0]],"correlation":null},"start":null,"seen":[],"excluded":["I1"],"ineligible":"eAFjYGBgYGFhBJIQGgAAlAAT"},"turns":[{"item":"I3","shadow":{"I2":0.13242518823430904,"I3":0.35779535955026803,"I4":0.2807293964881382},"path":"relaxation","event":null,"score":0,"theta":[-0.3643879194804706],"se":[0.8240134113222061]},{"item":"I4","shadow":{"I2":0.18679688455030571,"I4":0.29066817516758775},"path":"relaxation","event":null,"score":null,"theta":[],"se":[]}],"withdrawn":["I8"],"reason":null,"format":1}');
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
INSERT INTO "shadowcat_withdrawals" VALUES('I8','2027-01-02T16:51:16.366+00:00');
COMMIT;
