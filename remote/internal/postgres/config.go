package postgres

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pbxtload/pbxtload/remote/internal/driver"
)

const (
	socketPrefix = ".s.PGSQL."
	connectLimit = 30 * time.Second
	// readBufferBytes spares a system call for every 8 KiB of rows.
	readBufferBytes = 256 << 10
)

// Parameters are those that a URL may have. The client would send any other to the server
// as a setting.
var Parameters = []string{
	"application_name", "channel_binding", "connect_timeout", "host", "passfile", "port", "schema", "socket",
	"sslcert", "sslkey", "sslmode", "sslrootcert", "target_session_attrs", "user",
}

// connectionConfig adds to the URL what the PG variables and the password file say.
func connectionConfig(c driver.Config) (*pgconn.Config, error) {
	address, query := *c.URL, c.URL.Query()
	for name := range query {
		if !slices.Contains(Parameters, name) {
			return nil, driver.Invalid("unknown parameter %q; the known ones are %s", name, strings.Join(Parameters, ", "))
		}
	}
	if socket := query.Get("socket"); socket != "" {
		setSocket(query, socket)
	}
	query.Del("socket")
	query.Del("schema")
	address.Scheme, address.Path, address.RawQuery = "postgres", cmp.Or(address.Path, "/"), strings.ReplaceAll(query.Encode(), "+", "%20")
	config, err := pgconn.ParseConfig(address.String())
	if err != nil {
		return nil, driver.Invalid("%w", cmp.Or(errors.Unwrap(err), err))
	}
	config.Password, config.ConnectTimeout = cmp.Or(c.Password, config.Password), cmp.Or(config.ConnectTimeout, connectLimit)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "pbxtload")
	config.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend {
		return pgproto3.NewFrontend(bufio.NewReaderSize(r, readBufferBytes), w)
	}
	return config, nil
}

// setSocket takes the socket itself or its folder.
func setSocket(query url.Values, socket string) {
	if port, isFile := strings.CutPrefix(path.Base(socket), socketPrefix); isFile {
		socket = path.Dir(socket)
		query.Set("port", port)
	}
	if absolute, err := filepath.Abs(socket); err == nil { // or it would be taken for a host
		socket = absolute
	}
	query.Set("host", socket)
}
