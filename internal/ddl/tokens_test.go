package ddl

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestTokens(t *testing.T) {
	kinds := map[TokenKind]string{Word: "w", Name: "n", String: "s", Number: "#", Hex: "x", Bits: "b", Symbol: ""}
	for _, c := range []struct {
		context   Context
		sql, want string
	}{
		{Context{}, "a1 1a 1e5 1e5x 1.5e-3 .5 t.5 d.1e5", "wa1 w1a #1e5 w1e5x #1.5e-3 #.5 wt . w5 wd . w1e5"},
		{Context{}, "0x41 X'4142' 0x141 0b1000001 b'' 0xg", "xA xAB x\x01A bA b w0xg"},
		{Context{}, `'a''b\n\%\q' "c""" N'd' ` + "`e``\\`", "sa'b\n\\%q sc\" sd ne`\\"},
		{Context{ANSIQuotes: true, NoBackslashEscapes: true}, `"a\" 'b\'`, `na\ sb\`},
		{Context{}, "1--1 -- c\n# d\n/* ' */>=", "#1 - - #1 > ="},
		{Context{}, "/*!50100 a*/ /*!80016 b */ /*!99999 c /* d */ */ /*M!100301 e*/ /*! f /* g */*/", "wa wb wf"},
		{Context{MariaDB: true}, "/*!50100 a*/ /*!80016 b */ /*M!100301 e*/ /*!100100 f*/ /*M!999999\\- g */", "wa we wf"},
	} {
		tokens, err := NewTokens([]byte(c.sql), c.context)
		if err != nil {
			t.Fatalf("%s: %v", c.sql, err)
		}
		var got []string
		for !tokens.AtEnd() {
			token := tokens.Next()
			got = append(got, fmt.Sprint(kinds[token.Kind], token.Text))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s gave %q, want %q", c.sql, got, c.want)
		}
	}
}

func TestMalformedTokensGiveTheirOffset(t *testing.T) {
	for _, rest := range []string{"'a", `'a\`, "`a", "/* a", "/*! a", "x'1'", "b'2'"} {
		var bad *Error
		if _, err := NewTokens([]byte("ab "+rest), Context{}); !errors.As(err, &bad) || bad.Offset != 3 {
			t.Errorf("%s gave %#v", rest, err)
		}
	}
}

func TestTextResolvesVersionedComments(t *testing.T) {
	tokens := mustTokens(t, "-- a\n/*!50003 CREATE*//*!99999 x*//*!50003TRIGGER d.`t` /* why */ b */", Context{})
	if got := tokens.Text(); got != "CREATE TRIGGER d.`t` /* why */ b" {
		t.Errorf("got %q", got)
	}
	if tokens.Accept("create", "view") || tokens.Expect("create", "trigger") != nil {
		t.Error("Accept is not all or nothing")
	}
	if name, err := tokens.TableName(); err != nil || name.String() != "d.t" {
		t.Errorf("got %v, %v", name, err)
	}
}
