package main

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

var sizeUnits = []string{"B", "KiB", "MiB", "GiB", "TiB"}

// size is a flag that holds a number of bytes.
type size int64

// Set reads 256MiB or 256M as powers of 1024, and 256MB as powers of 1000.
func (s *size) Set(text string) error {
	digits := strings.TrimRight(strings.ToUpper(text), "KMGTIB ")
	unit := strings.TrimSpace(strings.ToUpper(text)[len(digits):])
	number, err := strconv.ParseFloat(digits, 64)
	scale := map[string]float64{"": 1, "B": 1}
	for i, prefix := range "KMGT" {
		binary := math.Pow(1024, float64(i+1))
		scale[string(prefix)], scale[string(prefix)+"IB"], scale[string(prefix)+"B"] = binary, binary, math.Pow(1000, float64(i+1))
	}
	bytes := number * scale[unit]
	if valid := bytes >= 1 && bytes < 1<<60; err != nil || !valid {
		return errors.New("not a size such as 256MiB or 4GiB")
	}
	*s = size(bytes)
	return nil
}

func (s *size) String() string {
	return strings.NewReplacer(".0 ", "", " ", "").Replace(formatBytes(int64(*s)))
}

func (*size) Type() string { return "SIZE" }

func formatBytes(bytes int64) string {
	amount, unit := float64(bytes), 0
	for ; amount >= 1024 && unit < len(sizeUnits)-1; unit++ {
		amount /= 1024
	}
	if unit == 0 {
		return fmt.Sprintf("%d B", bytes)
	}
	return fmt.Sprintf("%.1f %s", amount, sizeUnits[unit])
}

// formatCount groups the digits of a count in threes.
func formatCount(n int64) string {
	text := strconv.FormatInt(n, 10)
	for i := len(text) - 3; i > 0 && text[i-1] != '-'; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

// counted returns "1 row" or "2,000 rows".
func counted(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return formatCount(n) + " " + noun
}

func formatSeconds(seconds float64) string { return fmt.Sprintf("%.2f s", seconds) }
