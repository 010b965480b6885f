// Package testserver gives tests and benchmarks a real MariaDB of their own, on a
// Unix socket in a temporary folder.
package testserver

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const startLimit = time.Minute

// Server is a running MariaDB. Anyone may connect as root, with no password.
type Server struct {
	// Socket is the path of its Unix socket; it listens on nothing else.
	Socket string

	process *os.Process
	exited  chan struct{}
}

// findServer looks on PATH, and then where Debian keeps servers.
func findServer() (string, error) {
	path, err := exec.LookPath("mariadbd")
	if err != nil {
		return exec.LookPath("/usr/sbin/mariadbd")
	}
	return path, nil
}

// StartMariaDB starts a server with its files in dir, whose path must be short
// enough for a socket. The args are further options, and override those set here.
// To start quickly it has no system tables: see InstallSystemTables.
func StartMariaDB(dir string, args ...string) (*Server, error) {
	program, err := findServer()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Join(dir, "data"), 0o700); err != nil {
		return nil, err
	}
	server := &Server{Socket: filepath.Join(dir, "socket"), exited: make(chan struct{})}
	log := filepath.Join(dir, "error.log")
	options := append(commonOptions(dir), "--socket="+server.Socket, "--log-error="+log, "--tmpdir="+dir,
		"--skip-networking", "--default-time-zone=+00:00", "--character-set-server=utf8mb4", "--max-allowed-packet=1G")
	if _, err := os.Stat(filepath.Join(dir, "data", "mysql")); err != nil {
		options = append(options, "--skip-grant-tables")
	}
	command := exec.Command(program, append(options, args...)...)
	dieWithParent(command)
	if err := command.Start(); err != nil {
		return nil, err
	}
	server.process = command.Process
	go func() {
		_ = command.Wait() // an early exit is explained by the log
		close(server.exited)
	}()
	if err := server.awaitSocket(); err != nil {
		server.Stop()
		text, _ := os.ReadFile(log)
		return nil, fmt.Errorf("%w:\n%s", err, text)
	}
	return server, nil
}

// InstallSystemTables prepares dir for a server with accounts, routines and events.
func InstallSystemTables(dir string) error {
	options := append(commonOptions(dir), "--auth-root-authentication-method=normal", "--skip-test-db", "--skip-name-resolve")
	if output, err := exec.Command("mariadb-install-db", options...).CombinedOutput(); err != nil {
		return fmt.Errorf("mariadb-install-db: %w:\n%s", err, output)
	}
	return nil
}

func commonOptions(dir string) []string {
	options := []string{"--no-defaults", "--datadir=" + filepath.Join(dir, "data"), "--innodb-log-file-size=16M"}
	if os.Geteuid() == 0 {
		options = append(options, "--user=root")
	}
	return options
}

func (s *Server) awaitSocket() error {
	for deadline := time.Now().Add(startLimit); time.Now().Before(deadline); {
		if connection, err := net.Dial("unix", s.Socket); err == nil {
			return connection.Close()
		}
		select {
		case <-s.exited:
			return errors.New("mariadbd did not start")
		case <-time.After(10 * time.Millisecond):
		}
	}
	return fmt.Errorf("mariadbd did not listen within %s", startLimit)
}

// Stop kills the server and waits for it to end. Its files are left to the caller.
func (s *Server) Stop() {
	_ = s.process.Kill() // fails only if it has ended
	<-s.exited
}

// Client returns the command line of a client for this server, program first.
func (s *Server) Client() []string {
	return []string{"mariadb", "--no-defaults", "--protocol=socket", "--socket=" + s.Socket, "--user=root", "--default-character-set=utf8mb4"}
}

// Query runs a script in a new session. It returns the rows as the client prints
// them in batch mode: tab-separated, escaped, and with no heading.
func (s *Server) Query(script string) (string, error) {
	client := s.Client()
	command := exec.Command(client[0], append(client[1:], "--batch", "--skip-column-names", "--binary-mode")...)
	var complaints bytes.Buffer
	command.Stdin, command.Stderr = strings.NewReader(script), &complaints
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("mariadb: %w: %s", err, &complaints)
	}
	return string(output), nil
}
