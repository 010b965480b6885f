//go:build !amd64 || purego

package schema

// picture is for assembly, of which there is none here.
type picture struct{}

func (*Type) picture() *picture { return nil }

func (*picture) print(dst []byte, _ []uint32, _ *Vector, row int) ([]byte, int) { return dst, row }
