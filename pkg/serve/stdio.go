package serve

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpgate/mcpgate/pkg/gate"
	"github.com/mcpgate/mcpgate/pkg/policy"
	"github.com/mcpgate/mcpgate/pkg/wire"
)

// How long requests in flight may still take once the client has closed its end.
const lastReplies = 5 * time.Second

// StdioOptions say whom [Stdio] serves.
type StdioOptions struct {
	In      io.Reader
	Out     io.Writer
	User    policy.User
	Version string // of the host
}

// Stdio serves one client until its input or ctx ends. By then every call has its end record.
func Stdio(ctx context.Context, g *gate.Gate, opts StdioOptions) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s := newServer(ctx, g, opts.User, opts.Version)
	g.Warm(opts.User)
	conn := &stdioConn{
		ended: ctx, end: cancel,
		incoming: make(chan jsonrpc.Message), outgoing: make(chan []byte), flushed: make(chan struct{}),
		owed: map[jsonrpc.ID]bool{},
	}
	conn.settled = sync.NewCond(&conn.mu)
	go conn.read(s, opts.In)
	go conn.write(opts.Out)
	session, err := s.sdk.Connect(ctx, conn, nil)
	if err != nil {
		return err
	}
	if err := session.Wait(); err != nil && ctx.Err() == nil && !errors.Is(err, io.EOF) {
		return err
	}
	cancel()
	select {
	case <-conn.flushed:
	case <-time.After(time.Second):
	}
	return nil
}

// A stdioConn is the SDK's transport, made to outlast a bad line.
type stdioConn struct {
	ended    context.Context
	end      context.CancelFunc
	incoming chan jsonrpc.Message
	outgoing chan []byte
	flushed  chan struct{}

	mu      sync.Mutex
	owed    map[jsonrpc.ID]bool // requests not yet answered; false once the client has cancelled one
	settled *sync.Cond
}

func (c *stdioConn) read(s *server, in io.Reader) {
	defer c.end()
	for lines := wire.NewLines(in, func() int { return gate.MaxRequestBytes }); c.ended.Err() == nil; {
		frame, err := lines.Next()
		if err != nil {
			c.awaitReplies()
			return
		}
		if len(bytes.TrimSpace(frame.Data)) == 0 && !frame.TooLarge {
			continue
		}
		if message := admit(frame); message != nil {
			c.pass(message)
		} else if answer := s.refuseUnread(c.ended, s.user, frame); answer != nil {
			_ = c.send(c.ended, answer)
		}
	}
}

func (c *stdioConn) pass(message jsonrpc.Message) {
	if request, ok := message.(*jsonrpc.Request); ok {
		c.mu.Lock()
		if request.IsCall() && request.Method != "subscriptions/listen" {
			c.owed[request.ID] = true
		} else if id := cancelledID(request); c.owed[id] {
			c.owed[id] = false
		}
		c.mu.Unlock()
	}
	select {
	case c.incoming <- message:
	case <-c.ended.Done():
	}
}

func cancelledID(request *jsonrpc.Request) jsonrpc.ID {
	if request.Method == "notifications/cancelled" {
		// Parsed as a reply's id is, so that it compares equal.
		echo := wire.Message{ID: wire.AsObject([]byte(request.Params))["requestId"], Result: null}
		if message, err := jsonrpc.DecodeMessage(echo.Encode()); err == nil {
			return message.(*jsonrpc.Response).ID
		}
	}
	return jsonrpc.ID{}
}

// awaitReplies lets a script pipe in requests and still read their answers.
func (c *stdioConn) awaitReplies() {
	patience, cancel := context.WithTimeout(c.ended, lastReplies)
	defer cancel()
	context.AfterFunc(patience, func() { c.settle(jsonrpc.ID{}) })
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.owed) > 0 && patience.Err() == nil {
		c.settled.Wait()
	}
}

func (c *stdioConn) settle(id jsonrpc.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.owed, id)
	c.settled.Broadcast()
}

// One goroutine writes, so that a client which stops reading can't keep the host from ending.
func (c *stdioConn) write(out io.Writer) {
	defer close(c.flushed)
	defer c.end()
	for {
		select {
		case line := <-c.outgoing:
			if _, err := out.Write(line); err != nil {
				return
			}
		case <-c.ended.Done():
			return
		}
	}
}

func (c *stdioConn) send(ctx context.Context, frame []byte) error {
	select {
	case c.outgoing <- append(frame, '\n'):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-c.ended.Done():
		return io.ErrClosedPipe
	}
}

func (c *stdioConn) Connect(context.Context) (mcp.Connection, error) { return c, nil }

func (c *stdioConn) SessionID() string { return "" }

func (c *stdioConn) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-c.incoming:
		return message, nil
	case <-c.ended.Done():
		return nil, io.EOF
	}
}

func (c *stdioConn) Write(ctx context.Context, message jsonrpc.Message) error {
	if response, ok := message.(*jsonrpc.Response); ok {
		defer c.settle(response.ID)
		c.mu.Lock()
		wanted, tracked := c.owed[response.ID]
		c.mu.Unlock()
		if tracked && !wanted {
			return nil // a cancelled request gets no answer
		}
	}
	frame, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	return c.send(ctx, frame)
}

func (c *stdioConn) Close() error {
	c.end()
	return nil
}
