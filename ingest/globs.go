package ingest

import (
	"path"
	"slices"
	"strings"

	"github.com/pbxtload/pbxtload/schema"
)

// picks reports whether Only and Skip let a table through. It notes in matched, unless that
// is nil, which globs matched.
func (r *Reading) picks(name schema.Name, matched map[string]bool) bool {
	matchesAny := func(globs []string) (found bool) {
		for _, glob := range globs {
			if slices.ContainsFunc([]string{name.Table, name.String(), r.placed(name).String()}, matcher(glob)) {
				found = true
				if matched != nil {
					matched[glob] = true
				}
			}
		}
		return found
	}
	only, skipped := matchesAny(r.Only), matchesAny(r.Skip)
	return (only || len(r.Only) == 0) && !skipped
}

func matcher(glob string) func(string) bool {
	plain := strings.NewReplacer("/", "\x00") // in a table's name a slash is like any other character
	return func(name string) bool {
		ok, _ := path.Match(plain.Replace(glob), plain.Replace(name))
		return ok || glob == name
	}
}
