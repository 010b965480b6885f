// Command pbxtload loads CSV files, SQL dumps and Parquet into a store, and proves that
// every row arrived. Each of its commands is defined in a file of its own.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// grace is how long an interrupted command may take to stop by itself. It may be blocked on
// a silent pipe, and a store is safe whenever its writer dies.
const grace = 2 * time.Second

func main() {
	ctx, interrupt := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	status := make(chan int, 1)
	s := &session{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	go func() { status <- s.execute(ctx, os.Args[1:]) }()

	select {
	case code := <-status:
		os.Exit(code)
	case <-signals:
		interrupt()
	}
	select {
	case code := <-status:
		os.Exit(code)
	case <-signals:
	case <-time.After(grace):
	}
	os.Exit(s.fail(context.Canceled))
}
