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
	krbconfig "github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"
)

// identify says who this process is to the cluster.
func identify(options *gohdfs.ClientOptions) (err error) {
	if options.KerberosClient == nil {
		if options.User = os.Getenv("HADOOP_USER_NAME"); options.User == "" {
			options.User, err = loginName()
		}
		return err
	}
	// A YARN container has a delegation token and no ticket.
	if file := os.Getenv("HADOOP_TOKEN_FILE_LOCATION"); file != "" {
		if options.Token, err = gohdfs.LoadDelegationTokenFile(file); err != nil {
			return fmt.Errorf("HADOOP_TOKEN_FILE_LOCATION: %w", err)
		}
		options.NamenodeDialFunc = withTokenHandshake(options.NamenodeDialFunc)
		return nil
	}
	if options.KerberosServicePrincipleName == "" {
		return errors.New("the cluster uses Kerberos, but hdfs-site.xml has no dfs.namenode.kerberos.principal")
	}
	options.KerberosClient, err = kerberosClient()
	return err
}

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
	cache, err := loadTickets()
	if err != nil {
		return nil, err
	}
	file, _, _ := strings.Cut(cmp.Or(os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf"), ":")
	conf, err := krbconfig.Load(file)
	if _, harmless := errors.AsType[krbconfig.UnsupportedDirective](err); err != nil && !harmless {
		return nil, fmt.Errorf("reading the Kerberos configuration: %w", err)
	}
	c, err := krbclient.NewFromCCache(cache, conf)
	if err != nil {
		return nil, fmt.Errorf("the Kerberos ticket is unusable (%w); run kinit", err)
	}
	return c, nil
}

func loadTickets() (cache *credentials.CCache, err error) {
	name := cmp.Or(os.Getenv("KRB5CCNAME"), fmt.Sprintf("/tmp/krb5cc_%d", os.Getuid()))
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
