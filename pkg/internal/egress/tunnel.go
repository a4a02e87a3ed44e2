package egress

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
)

// tunnel connects through the company's proxy, by HTTP CONNECT. The proxy is given the name, since its own rules need it.
func tunnel(ctx context.Context, proxy *url.URL, to Destination) (net.Conn, error) {
	dial, port := new(net.Dialer).DialContext, "80"
	if proxy.Scheme == "https" {
		dial, port = new(tls.Dialer).DialContext, "443"
	} else if proxy.Scheme != "http" {
		return nil, refusedError{why: "HTTPS_PROXY must name an http or https proxy"}
	}
	connection, err := dial(ctx, "tcp", net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), port)))
	if err != nil {
		return nil, err
	}
	stopWatching := context.AfterFunc(ctx, func() { _ = connection.Close() })
	defer stopWatching()
	if err := requestTunnel(connection, proxy, to); err != nil {
		return nil, errors.Join(err, connection.Close())
	}
	return connection, nil
}

func requestTunnel(connection net.Conn, proxy *url.URL, to Destination) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: to.String()}, Host: to.String(), Header: http.Header{}}
	if proxy.User != nil {
		password, _ := proxy.User.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(proxy.User.Username()+":"+password)))
	}
	if err := request.Write(connection); err != nil {
		return err
	}
	response, err := http.ReadResponse(bufio.NewReader(byteAtATime{connection}), request)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return refusedError{why: fmt.Sprintf("the proxy answered %d", response.StatusCode)}
	}
	return nil
}

// byteAtATime keeps a buffer from taking the first bytes of the tunnel together with the proxy's answer.
type byteAtATime struct{ io.Reader }

func (r byteAtATime) Read(into []byte) (int, error) { return r.Reader.Read(into[:min(len(into), 1)]) }
