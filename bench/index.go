package main

import (
	"fmt"
	"strings"
)

const (
	oursIndex = "pbxtload index add"
	peerIndex = "InnoDB CREATE INDEX"
)

// indexSuite times an index on phonebook's postcode, added to the loaded table.
func indexSuite(l *lab) error {
	return l.raceHeld("index", "phonebook", l.rows, func(h *held) []contender {
		return []contender{
			{oursIndex, "", "", after(h.loadStore, h.indexStore)},
			{peerIndex, mariadbProgram, oursIndex, after(checkedBy(h.loadServer("InnoDB"), h.serverChain("InnoDB")), h.indexServer)},
		}
	})
}

// indexStore times the index, has it checked against the rows, and drops it again.
func (h *held) indexStore() (sample, error) {
	taken, err := timed(h.pbxtload("index", "add", h.store, "phonebook", "postcode"))
	if err != nil {
		return sample{}, err
	}
	if err := execute(h.pbxtload("check", h.store)); err != nil {
		return sample{}, err
	}
	if _, err := h.checksum(h.store, h.in); err != nil {
		return sample{}, err
	}
	return taken, execute(h.pbxtload("index", "drop", h.store, "phonebook", "postcode"))
}

// indexServer times the index, counts the rows through it, and drops it again.
func (h *held) indexServer() (sample, error) {
	taken, err := timed(h.server.command(strings.NewReader("CREATE INDEX postcode ON phonebook (postcode)")))
	if err != nil {
		return sample{}, err
	}
	taken.PeakBytes = h.server.peak()
	count, err := h.server.Query("USE main; SELECT COUNT(*) FROM phonebook FORCE INDEX (postcode) WHERE postcode >= '';" +
		" DROP INDEX postcode ON phonebook")
	if err != nil {
		return sample{}, err
	}
	return taken, compare(count, fmt.Sprintln(h.in.Rows()))
}
