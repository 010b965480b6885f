//go:build !linux

package main

import "os"

// Memory is measured only on Linux; elsewhere the report leaves it out.

func settle()                            {}
func peakOfEnded(*os.ProcessState) int64 { return 0 }
func peakOfRunning(string) int64         { return 0 }
func processorName() string              { return "" }
