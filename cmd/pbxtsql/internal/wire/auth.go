//go:build gms_pure_go

package wire

import (
	"crypto/subtle"
	"net"

	"github.com/dolthub/vitess/go/mysql"
	"github.com/dolthub/vitess/go/vt/proto/query"
)

const rootUser = "root"

// root checks the password of the only account, by mysql_native_password.
type root struct{ password string }

func (r root) AuthMethods() []mysql.AuthMethod {
	return []mysql.AuthMethod{mysql.NewMysqlNativeAuthMethod(r, r)}
}

func (root) DefaultAuthMethodDescription() mysql.AuthMethodDescription {
	return mysql.MysqlNativePassword
}

// HandleUser takes any name, so that a wrong one fails just as a wrong password does.
func (root) HandleUser(string, net.Addr) bool { return true }

func (root) Get() *query.VTGateCallerID { return &query.VTGateCallerID{Username: rootUser} }

func (r root) UserEntryWithHash(_ *mysql.Conn, salt []byte, user string, answer []byte, _ net.Addr) (mysql.Getter, error) {
	expected := mysql.ScrambleMysqlNativePassword(salt, []byte(r.password))
	if subtle.ConstantTimeCompare(answer, expected) != 1 || user != rootUser {
		return nil, mysql.NewSQLError(mysql.ERAccessDeniedError, mysql.SSAccessDeniedError, "Access denied for user %q", user)
	}
	return r, nil
}
