package csv

import (
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/pbxtload/pbxtload/schema"
)

// loose reduces a name to its letters and digits, so that "Order ID" is order_id.
func loose(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFC.String(name))
}

// names finds a name in a list: exactly, else in any case, else loosely. A looser
// spelling that fits two names fits neither.
type names [3]map[string]int

func spellings(name string) [3]string { return [3]string{name, strings.ToLower(name), loose(name)} }

func namesOf(list []string) *names {
	found := &names{{}, {}, {}}
	for position, name := range list {
		for level, key := range spellings(name) {
			if _, taken := found[level][key]; taken || key == "" {
				found[level][key] = -1
			} else {
				found[level][key] = position
			}
		}
	}
	return found
}

// newNames lists a table's stored columns, and then its generated ones.
func newNames(table *schema.Table) *names {
	var list []string
	for _, column := range table.Columns {
		list = append(list, column.Name)
	}
	for _, column := range table.Generated {
		list = append(list, column.Name)
	}
	return namesOf(list)
}

// find returns the position of a name, or -1.
func (n *names) find(name string) int {
	for level, key := range spellings(name) {
		if position, found := n[level][key]; found {
			return position
		}
	}
	return -1
}

// unusedName returns name, with a number if it is taken in any case, and takes it.
func unusedName(name string, taken map[string]bool) string {
	free := name
	for n := 2; taken[strings.ToLower(free)]; n++ {
		free = name + "_" + strconv.Itoa(n)
	}
	taken[strings.ToLower(free)] = true
	return free
}
