//go:build gms_pure_go

package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/pbxtload/pbxtload/engine"
	"github.com/pbxtload/pbxtload/ingest"
)

func TestQuery(t *testing.T) {
	store := filepath.Join(t.TempDir(), "store")
	setup := "CREATE TABLE t (id INT(3) ZEROFILL PRIMARY KEY, s TEXT, b BLOB); INSERT INTO t VALUES (1, 'a,\"b\";\x1b', 'x'), (20, '', NULL);"
	if code, out := command(t, setup, "query", store, "--write", "-"); code != exitDone || out != "" {
		t.Fatal(code, out)
	}
	t.Setenv(passwordVariable, "")
	const all = "SELECT * FROM t"
	for _, c := range []struct {
		args []string
		code int
		want string
	}{
		{[]string{"query", store, all}, exitDone, " id  s           b\n---  ----------  ----\n001  a,\"b\";\\x1b  0x78\n020              NULL\n"},
		{[]string{"query", store, all, "--format", "csv"}, exitDone, "id,s,b\n001,\"a,\"\"b\"\";\x1b\",x\n020,\"\",\n"},
		{[]string{"query", store, all, "--json"}, exitDone, `[{"id":1,"s":"a,\"b\";\u001b","b":"eA=="},` + "\n" + ` {"id":20,"s":"","b":null}]`},
		{[]string{"query", store, all + " WHERE id = 2", "--json"}, exitDone, "[]\n"},
		{[]string{"query", store, "SELECT nothing FROM t"}, exitBadInput, "error 1054"},
		{[]string{"query", store, "DELETE FROM t"}, exitUsage, "give --write"},
		{[]string{"query", store, "--write", "BEGIN; DELETE FROM t"}, exitBadInput, "rolled back"},
		{[]string{"query", store + "-missing", all}, exitFailure, "no store"},
		{[]string{"query", store, all, "--memory", "much"}, exitUsage, "not a size"},
		{[]string{"query", "--help"}, exitDone, "Examples:"},
		{[]string{"serve", store, "--listen", "127.0.0.1:0"}, exitUsage, "root needs a password"},
	} {
		if code, out := command(t, "", c.args...); code != c.code || !strings.Contains(out, c.want) {
			t.Errorf("%q: exit %d, want %d with %q in:\n%s", c.args, code, c.code, c.want, out)
		}
	}
}

// Only the check is run, which binds nothing.
func TestNoPasswordIsForLoopbackOnly(t *testing.T) {
	for listen, allowed := range map[string]bool{"127.0.0.1:0": true, "[::1]:0": true, ":0": false, "0.0.0.0:0": false, "[::]:0": false} {
		if _, _, err := (&serveFlags{listen: listen, noPassword: true}).access(); (err == nil) != allowed {
			t.Errorf("%s: %v", listen, err)
		}
	}
}

func errorNumber(err error) uint16 {
	if refused, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return refused.Number
	}
	return 0
}

func TestPasswordAndTLS(t *testing.T) {
	dir := t.TempDir()
	write := func(name string, content []byte) string {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(dir, name)
	}
	key, template := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), &x509.Certificate{NotAfter: time.Now().Add(time.Hour)}
	certificate := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	address, _ := startServer(t, filepath.Join(dir, "store"), "--password-file", write("password", []byte("sesame\n")), "--require-tls",
		"--tls-cert", write("cert", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})),
		"--tls-key", write("key", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))})))
	for _, account := range []string{"root", "root:wrong", "other:sesame"} {
		if err := connect(t, account, address, "tls=skip-verify").Ping(); errorNumber(err) != 1045 {
			t.Errorf("%s: %v", account, err)
		}
	}
	if err := connect(t, "root:sesame", address, "").Ping(); errorNumber(err) != 3159 {
		t.Errorf("without TLS: %v", err)
	}
	if got := ask(t, connect(t, "root:sesame", address, "tls=skip-verify"), "SELECT 1 + ?", 1); got != "2" {
		t.Error(got)
	}
}

func TestServe(t *testing.T) {
	store := filepath.Join(t.TempDir(), "store")
	t.Setenv(passwordVariable, "sesame")
	address, stop := startServer(t, store)
	db := connect(t, "root:sesame", address, "multiStatements=true")
	must(db.Exec("CREATE TABLE t (id INT PRIMARY KEY AUTO_INCREMENT, s VARCHAR(9), at DATETIME(3), m DECIMAL(5,2)); INSERT INTO t (s) VALUES (';')"))
	at := time.Date(2020, 1, 2, 3, 4, 5, 6e6, time.UTC)
	if id := must(must(db.Exec("INSERT INTO t (s, at, m) VALUES (?, ?, ?)", `a\_'`, at, 1.5)).LastInsertId()); id != 2 {
		t.Errorf("the id is %d", id)
	}
	if got := ask(t, db, "SELECT CONCAT_WS('|', s, m, MICROSECOND(at)) FROM t WHERE id = ?", 2) + ask(t, db, "SELECT at FROM t WHERE id = ?", 2); got != `a\_'|1.50|60002020-01-02 03:04:05.006` {
		t.Error(got)
	}
	if _, err := db.Exec("INSERT INTO t (id) VALUES (?)", 2); errorNumber(err) != 1062 {
		t.Error(err)
	}

	// The update waits for the row until the server has seen the other connection close.
	dropped := connect(t, "root:sesame", address, "multiStatements=true")
	must(dropped.Exec("BEGIN; DELETE FROM t WHERE id = 1"))
	dropped.Close()
	if changed := must(must(db.Exec("UPDATE t SET s = 'kept' WHERE id = 1")).RowsAffected()); changed != 1 {
		t.Errorf("%d rows changed", changed)
	}

	if code, out := command(t, "", "query", store, "--write", "SELECT 1"); code != exitBusy {
		t.Errorf("a second writer: %d %s", code, out)
	}
	must(must(db.Begin()).Exec("DELETE FROM t"))
	stop()
	if _, out := command(t, "", "query", store, "--format=csv", "SELECT s FROM t"); out != "s\nkept\n\"a\\_'\"\n" {
		t.Errorf("after the server: %s", out)
	}
}

func TestReadOnlySeesEachLoad(t *testing.T) {
	store := filepath.Join(t.TempDir(), "store")
	replace := func(script string) {
		load(t, ingest.Options{Inputs: []string{"-"}, Stdin: strings.NewReader(script), Into: store, Mode: engine.Replace})
	}
	replace("CREATE TABLE t (id INT PRIMARY KEY, s TEXT); INSERT INTO t VALUES (1, 'old');")
	address, _ := startServer(t, store, "--read-only", "--no-password")
	db := connect(t, "root", address, "")
	const query = "SELECT s FROM t WHERE id = 1"
	before := ask(t, db, query)
	replace("SET sql_mode = ''; CREATE TABLE t (s DATE, id INT PRIMARY KEY); INSERT INTO t VALUES ('2020-00-31', 1);")
	if after := ask(t, db, query); before != "old" || after != "2020-00-31" {
		t.Errorf("%s, then %s", before, after)
	}
	for _, statement := range []string{"INSERT INTO t VALUES (NULL, 2)", "DELETE FROM t", "DROP TABLE t", "CREATE DATABASE d"} {
		if _, err := db.Exec(statement); errorNumber(err) != 1290 {
			t.Errorf("%s: %v", statement, err)
		}
	}
}
