package audit

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"
)

// genesis is the prev of a process's first record.
var genesis = "sha256:" + strings.Repeat("0", 64)

// Options say where a log goes. Only Dir is required.
type Options struct {
	Dir string
	// Copy is given each line once it is in a file. It must not block, or keep the line.
	Copy io.Writer
}

// A Log appends records to this process's files. It is safe for concurrent use.
// A failed write leaves the chain whole, and the next write tries again.
type Log struct {
	Options
	stream string // begins the names of this process's files

	mu      sync.Mutex
	file    *segment
	files   int
	seq     uint64
	prev    string
	line    bytes.Buffer
	encoder zerolog.Logger
	failing bool
	closed  bool

	syncing sync.Mutex // held before mu
	synced  uint64
}

// New returns a log. It touches the disk when the first record comes.
func New(opts Options) *Log {
	l := &Log{Options: opts, prev: genesis}
	l.stream = time.Now().UTC().Format("20060102T150405Z") + "-" + NewID()[:8]
	l.encoder = zerolog.New(&l.line)
	return l
}

// NewID returns an id for the records of one request or event.
func NewID() string {
	var random [12]byte
	_, _ = rand.Read(random[:]) // never fails
	return hex.EncodeToString(random[:])
}

// Write appends a record. Once it returns nil, the record outlives the process.
func (l *Log) Write(record Record) error {
	_, err := l.append(&record)
	return err
}

// WriteSynced appends a record that also outlives a power cut.
// Concurrent callers share one sync.
func (l *Log) WriteSynced(record Record) error {
	file, err := l.append(&record)
	if err != nil {
		return err
	}
	l.syncing.Lock()
	defer l.syncing.Unlock()
	if l.synced >= record.Seq {
		return nil
	}
	l.mu.Lock()
	covered := file.lastSeq
	l.mu.Unlock()
	if err := file.sync(); err != nil {
		return err
	}
	l.synced = max(l.synced, covered)
	return nil
}

func (l *Log) append(record *Record) (*segment, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.failing = true
	if err := l.open(); err != nil {
		return nil, err
	}
	record.V, record.Seq, record.Time, record.Prev = Version, l.seq+1, time.Now().UTC(), l.prev
	l.line.Reset()
	l.encoder.Log().EmbedObject(record).Send()
	if err := l.file.write(l.line.Bytes()); err != nil {
		return nil, err
	}
	sum := sha256.Sum256(bytes.TrimSuffix(l.line.Bytes(), []byte("\n")))
	l.seq, l.file.lastSeq, l.prev = record.Seq, record.Seq, "sha256:"+hex.EncodeToString(sum[:])
	if l.failing = false; l.Copy != nil {
		_, _ = l.Copy.Write(l.line.Bytes()) // the files are the log
	}
	return l.file, nil
}

// Healthy reports whether the last write worked, and the next has a file to go to.
func (l *Log) Healthy() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return !l.failing && l.open() == nil
}

// open makes sure that the next line goes to a file which can still be found.
func (l *Log) open() (err error) {
	if l.closed {
		return errors.New("the audit log is closed")
	}
	if l.file != nil && l.file.usable() {
		return nil
	}
	if l.file != nil {
		_ = l.file.close() // reported to whoever waits for its sync
	}
	if l.file, err = create(filepath.Join(l.Dir, fmt.Sprintf("%s-%06d.jsonl", l.stream, l.files+1))); err == nil {
		l.files++
	}
	return err
}

// Close syncs and closes the current file.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	if l.file == nil {
		return nil
	}
	return l.file.close()
}
