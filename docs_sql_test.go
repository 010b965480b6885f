//go:build gms_pure_go

package pbxtload_test

func init() { programs = append(programs, "pbxtsql") }
