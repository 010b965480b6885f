package remote_test

import (
	"database/sql"
	"strings"
	"sync"
	"testing"

	"github.com/pbxtload/pbxtload/engine"
	"github.com/pbxtload/pbxtload/ingest"
	"github.com/pbxtload/pbxtload/internal/testserver"
)

const oldNumbers = "CREATE DATABASE main; CREATE TABLE main.numbers (n INT PRIMARY KEY, word VARCHAR(20));"

// brokenView stops a load after the swap, until main.later exists.
const brokenView = "CREATE VIEW v AS SELECT * FROM later;\n"

func TestDroppedStagingIsSentAgain(t *testing.T) {
	s := emptied(t, pool.MariaDB(t))
	s.Run(t, oldNumbers+"INSERT INTO main.numbers VALUES (1, 'old'), (2, 'old'), (3, 'old')")
	o, cut := into(t, s, numbers("PRIMARY KEY", 3)), newCutter(t, s, "COMMIT", 1)
	o.Into, o.Mode, o.Server.Retry = cut.url, engine.Replace, -1
	mustFail(t, o, nil, "connection")
	wantRows(t, s, "SELECT COUNT(*) FROM _pbxtload._pbxtload_records FOR UPDATE", "1")
	s.Run(t, "DROP TABLE "+stagedTable(t, s))
	mustLoad(t, o)
	wantNumbers(t, s, 3)
}

func TestDroppedPublishedTableIsSentAgain(t *testing.T) {
	onBoth(t, func(t *testing.T, s *testserver.Server) {
		o := into(t, s, numbers("", 3)+"CREATE TABLE kept (n INT); INSERT INTO kept VALUES (7);\n"+brokenView)
		mustFail(t, o, nil, "the rows are published")
		s.Run(t, "DROP TABLE main.numbers; CREATE TABLE main.later (n INT)")
		mustLoad(t, o)
		wantNumbers(t, s, 3)
		wantRows(t, s, "SELECT * FROM main.kept", "7")
	})
}

func TestTriggersOutliveAnAbandonedReplace(t *testing.T) {
	s := emptied(t, pool.MariaDB(t))
	s.Run(t, oldNumbers+"CREATE TRIGGER main.shout BEFORE INSERT ON main.numbers FOR EACH ROW SET NEW.word = UPPER(NEW.word)")
	o := into(t, s, numbers("PRIMARY KEY", 3))
	o.Into, o.Mode, o.Server.Retry = newCutter(t, s, "_pbxtload_old", 2).url, engine.Replace, -1
	mustFail(t, o, nil, "the rows are published")
	const triggers = "SELECT trigger_name FROM information_schema.triggers WHERE event_object_table = 'numbers'"
	wantRows(t, s, triggers, "")
	other := into(t, s, numbers("PRIMARY KEY", 5))
	other.Mode = engine.Replace
	mustLoad(t, other)
	wantNumbers(t, s, 5)
	wantRows(t, s, triggers, "shout")
	wantRows(t, s, "SELECT COUNT(*) FROM _pbxtload._pbxtload_records", "1")
}

func TestShardsStartOverInAnEmptiedTable(t *testing.T) {
	s := emptied(t, pool.MariaDB(t))
	s.Run(t, oldNumbers)
	o := into(t, s, numbers("PRIMARY KEY", 300))
	o.Mode, o.BatchRows = engine.Append, 50
	for range 2 {
		s.Run(t, "TRUNCATE main.numbers")
		var loaders sync.WaitGroup
		for _, o.Server.Shard = range []string{"1/3", "2/3", "3/3"} {
			shard := o
			loaders.Go(func() {
				if _, err := ingest.Load(t.Context(), shard); err != nil {
					t.Error(err)
				}
			})
		}
		loaders.Wait()
	}
	o.Server.Shard = "finish/3"
	mustLoad(t, o)
	wantNumbers(t, s, 300)
}

func TestDatabasesWithoutTablesAreCopied(t *testing.T) {
	onBoth(t, func(t *testing.T, s *testserver.Server) {
		s.Run(t, oldNumbers+"CREATE DATABASE views; CREATE VIEW views.v AS SELECT COUNT(*) AS n FROM main.numbers;"+
			"CREATE DATABASE routines; CREATE PROCEDURE routines.p() SELECT 7")
		store := t.TempDir()
		mustLoad(t, ingest.Options{Inputs: []string{s.URL("")}, Into: store})
		place, err := ingest.OpenPlace(t.Context(), ingest.PlaceOptions{}, store)
		if err != nil {
			t.Fatal(err)
		}
		defer place.Close()
		found := map[string]bool{}
		for _, object := range place.Objects {
			found[object.Database+"."+object.Name] = true
		}
		if !found["views.v"] || !found["routines.p"] {
			t.Errorf("the store has %v", found)
		}
	})
}

func TestLockTimeoutIsRetried(t *testing.T) {
	s := emptied(t, pool.MariaDB(t))
	s.Run(t, oldNumbers+"SET GLOBAL innodb_lock_wait_timeout = 1")
	defer s.Run(t, "SET GLOBAL innodb_lock_wait_timeout = DEFAULT")
	db, err := sql.Open("mysql", "root@unix("+s.Socket+")/main")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	rival, err := db.BeginTx(t.Context(), nil)
	if err == nil {
		_, err = rival.ExecContext(t.Context(), "INSERT INTO numbers VALUES (2, 'rival')")
	}
	if err != nil {
		t.Fatal(err)
	}
	o, retried := into(t, s, numbers("PRIMARY KEY", 3)), false
	o.Mode, o.Notify = engine.Append, func(message string) {
		if !retried && strings.Contains(message, "Lock wait timeout") {
			retried = rival.Rollback() == nil
		}
	}
	if mustLoad(t, o); !retried {
		t.Error("no lock timed out")
	}
	wantNumbers(t, s, 3)
}
