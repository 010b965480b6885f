// Package release tells the programs which version they are.
package release

import "runtime/debug"

// Version returns the version that the linker was given, or else that of the module.
func Version(linked string) string {
	if info, ok := debug.ReadBuildInfo(); ok && linked == "" {
		return info.Main.Version
	}
	return linked
}
