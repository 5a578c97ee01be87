package hdfs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"slices"
	"strings"
	"time"

	gohdfs "github.com/colinmarc/hdfs/v2"
	krbclient "github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/credentials"
)

// A login is who this process is to a cluster with Kerberos. It is zero for any other.
type login struct {
	token     *gohdfs.Token
	principal string // whose ticket it has, if it has no token
}

func (l login) secure() bool { return l != login{} }

// identify says who this process is to a cluster: the owner of a token that the
// cluster has issued, as in a YARN container, or else the owner of a ticket.
func (c *config) identify(authority string, options *gohdfs.ClientOptions) (who login, err error) {
	if options.KerberosClient == nil {
		if options.User = os.Getenv("HADOOP_USER_NAME"); options.User == "" {
			options.User, err = loginName()
		}
		return who, err
	}
	tokens, err := givenTokens()
	if err != nil {
		return who, err
	}
	who.token = c.tokenFor(authority, tokens)
	if who.token == nil || !c.allowsTokens() {
		options.KerberosClient, err = kerberosClient()
		switch {
		case err == nil && options.KerberosServicePrincipleName == "":
			return login{}, errors.New("the cluster uses Kerberos, but hdfs-site.xml has no dfs.namenode.kerberos.principal")
		case err == nil:
			user := options.KerberosClient.Credentials
			return login{principal: user.UserName() + "@" + user.Realm()}, nil
		case who.token != nil:
			return login{}, because(errors.ErrUnsupported, "%s, so each node needs a ticket: %v", needsPlainCalls, err)
		case len(tokens) == 1: // The NameNode may have another address where the token was fetched.
			who.token = tokens[0]
		case os.Getenv(tokenVariable) != "":
			return login{}, because(fs.ErrPermission, "%s has no token for %s, and %v", os.Getenv(tokenVariable), c.tokenServices(authority)[0], err)
		default:
			return login{}, err
		}
	}
	options.Token, options.NamenodeDialFunc = who.token, withTokenHandshake(options.NamenodeDialFunc)
	return who, nil
}

const needsPlainCalls = "a delegation token works only where hadoop.rpc.protection allows authentication"

func loginName() (string, error) {
	if current, err := user.Current(); err == nil {
		return current.Username, nil
	}
	if name := cmp.Or(os.Getenv("USER"), os.Getenv("LOGNAME")); name != "" {
		return name, nil
	}
	return "", fmt.Errorf("user %d has no name; set HADOOP_USER_NAME", os.Getuid())
}

func kerberosClient() (*krbclient.Client, error) {
	settings, errSettings := loadProfile()
	cache, err := loadTickets(settings.ticketCache())
	if err = cmp.Or(err, errSettings); err != nil {
		return nil, err
	}
	c, err := krbclient.NewFromCCache(cache, settings.forLibrary())
	if err != nil {
		return nil, fmt.Errorf("the Kerberos ticket is unusable (%w); run kinit", err)
	}
	return c, nil
}

func loadTickets(name string) (cache *credentials.CCache, err error) {
	file := strings.TrimPrefix(name, "FILE:")
	fix := fmt.Sprintf("export KRB5CCNAME=FILE:/tmp/krb5cc_%d and run kinit", os.Getuid())
	if kind, _, typed := strings.Cut(file, ":"); typed && !strings.Contains(kind, "/") {
		return nil, fmt.Errorf("a Kerberos ticket cache of type %s cannot be read; %s", kind, fix)
	}
	defer func() {
		if recover() != nil { // the parser trusts its input
			err = fmt.Errorf("%s is no Kerberos ticket cache; run kinit", file)
		}
	}()
	cache, err = credentials.LoadCCache(file)
	switch {
	case errors.Is(err, fs.ErrNotExist) && os.Getenv("KRB5CCNAME") == "":
		return nil, fmt.Errorf("no Kerberos ticket in %s; %s", file, fix)
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("no Kerberos ticket in %s; run kinit", file)
	case err != nil:
		return nil, fmt.Errorf("%s is no Kerberos ticket cache of yours (%w); run kinit", file, err)
	case !slices.ContainsFunc(cache.GetEntries(), func(c *credentials.Credential) bool { return time.Now().Before(c.EndTime) }):
		return nil, because(fs.ErrPermission, "the Kerberos ticket in %s has expired; run kinit", file)
	}
	return cache, nil
}
