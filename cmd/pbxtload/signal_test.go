//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// TestStoppedProcessResumes stops a real process in the middle of a pipe.
func TestStoppedProcessResumes(t *testing.T) {
	const rows = 100000
	var dump strings.Builder
	dump.WriteString("CREATE TABLE t (id INT PRIMARY KEY, word TEXT);\n")
	for id := range rows {
		fmt.Fprintf(&dump, "INSERT INTO t VALUES (%d,'%060d');\n", id, id)
	}
	for signal, code := range map[syscall.Signal]int{syscall.SIGINT: exitInterrupted, syscall.SIGTERM: exitInterrupted, syscall.SIGKILL: -1} {
		args := []string{"load", "-", "--into", filepath.Join(t.TempDir(), "store"), "--batch-rows", "2000", "--json"}
		first := exec.Command("pbxtload", args...)
		pipe, err := first.StdinPipe()
		if err != nil {
			t.Fatal(err)
		}
		if err := first.Start(); err != nil {
			t.Fatal(err)
		}
		// That is more than the loader reads ahead of its commits.
		if _, err := io.WriteString(pipe, dump.String()[:dump.Len()-100]); err != nil {
			t.Fatal(err)
		}
		if second := exec.Command("pbxtload", args...); signal == syscall.SIGINT {
			second.Stdin = strings.NewReader("a\n1\n")
			if out, _ := second.CombinedOutput(); second.ProcessState.ExitCode() != exitBusy {
				t.Errorf("a second writer ended with %v: %s", second.ProcessState, out)
			}
		}
		if err := first.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
		if err := first.Wait(); first.ProcessState.ExitCode() != code {
			t.Errorf("%v: got %v, want the exit code %d", signal, err, code)
		}

		again := exec.Command("pbxtload", args...)
		again.Stdin = strings.NewReader(dump.String())
		out, err := again.Output()
		var summary struct {
			Resumed int `json:"rows_resumed"`
			Tables  []struct{ Rows int }
		}
		if err != nil || json.Unmarshal(out, &summary) != nil || summary.Resumed == 0 || summary.Tables[0].Rows != rows {
			t.Errorf("%v: the rerun gave %v: %s", signal, err, out)
		}
	}
}
