package remote_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pbxtload/pbxtload/ingest"
	"github.com/pbxtload/pbxtload/internal/testserver"
)

// loaderVariable makes the test binary a loader, which a test can kill.
const loaderVariable = "PBXTLOAD_TEST_LOADER"

var pool testserver.Pool

func TestMain(m *testing.M) {
	if job := os.Getenv(loaderVariable); job != "" {
		runLoader(job)
	}
	defer pool.Close()
	m.Run()
}

// runLoader prints a line for each batch that the server has committed.
func runLoader(job string) {
	var args []string
	_ = json.Unmarshal([]byte(job), &args)
	_, err := ingest.Load(context.Background(), ingest.Options{
		Inputs: args[:1], Into: args[1], Server: ingest.ServerOptions{WorkDir: args[2]}, BatchRows: 500,
		Progress: func(phase string, done, _ int64) {
			if phase == "send" && done > 0 {
				fmt.Println(done)
			}
		},
	})
	fmt.Fprintln(os.Stderr, "the loader was not killed:", err)
	os.Exit(1)
}

// onBoth runs a test on MariaDB and on MySQL, each emptied first.
func onBoth(t *testing.T, test func(*testing.T, *testserver.Server)) {
	t.Run("mariadb", func(t *testing.T) { test(t, emptied(t, pool.MariaDB(t))) })
	t.Run("mysql", func(t *testing.T) { test(t, emptied(t, pool.MySQL(t))) })
}

func emptied(t *testing.T, s *testserver.Server) *testserver.Server {
	t.Helper()
	drops := s.Run(t, "SELECT CONCAT('DROP DATABASE `', REPLACE(schema_name, '`', '``'), '`;') FROM information_schema.schemata"+
		" WHERE schema_name NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')")
	s.Run(t, "SET foreign_key_checks = 0;"+drops)
	return s
}

func file(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// into returns the options for loading a script into the database "main".
func into(t *testing.T, s *testserver.Server, script string) ingest.Options {
	t.Helper()
	return ingest.Options{Inputs: []string{file(t, "input.sql", script)}, Into: s.URL("main"), Reading: ingest.Reading{Format: "sql"}}
}

func mustLoad(t *testing.T, o ingest.Options) *ingest.Summary {
	t.Helper()
	summary, err := ingest.Load(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	return summary
}

func mustFail(t *testing.T, o ingest.Options, kind error, words string) {
	t.Helper()
	if _, err := ingest.Load(t.Context(), o); err == nil || kind != nil && !errors.Is(err, kind) || !strings.Contains(err.Error(), words) {
		t.Fatalf("got the error %v, want %v with %q", err, kind, words)
	}
}

// wantRows compares a query's result, with a space between values and "; " between rows.
func wantRows(t *testing.T, s *testserver.Server, query, want string) {
	t.Helper()
	if got := strings.NewReplacer("\t", " ", "\n", "; ").Replace(strings.TrimSpace(s.Run(t, query))); got != want {
		t.Fatalf("%s\n got %s\nwant %s", query, got, want)
	}
}

func wantNothingHidden(t *testing.T, s *testserver.Server) {
	t.Helper()
	wantRows(t, s, `SELECT table_name FROM information_schema.tables WHERE table_name REGEXP '^_pbxtload_(new|old)'`, "")
	wantRows(t, s, "SELECT * FROM _pbxtload._pbxtload_receipts", "")
}

// serverChains asks the independent reference for the chains of some databases.
func serverChains(t *testing.T, s *testserver.Server, databases ...string) string {
	t.Helper()
	args := append(append([]string{testserver.Shared(t, "tools", "server-chain")}, databases...), "--")
	output, err := exec.Command("python3", append(args, s.Client()...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("server-chain: %v\n%s", err, output)
	}
	return string(output)
}
