package vfs

// Choice lets tests give a filesystem to public options, which have no exported field for one.
// The options embed it under an unexported alias. The zero Choice is the operating system's.
type Choice struct{ fs FS }

func (c *Choice) choose(fs FS) { c.fs = fs }

// With returns the options, which embed a Choice, set to use fs.
func With[O any, P interface {
	*O
	choose(FS)
}](options O, fs FS) O {
	P(&options).choose(fs)
	return options
}

// Chosen returns the filesystem to use.
func Chosen(c Choice) FS {
	if c.fs == nil {
		return OS
	}
	return c.fs
}
