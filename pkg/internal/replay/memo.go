package replay

import "sync"

// A memo keeps the answers to costly questions, and starts afresh when it is full. It is safe for concurrent use.
type memo[Question comparable, Answer any] struct {
	size int

	mu      sync.Mutex
	answers map[Question]*memoEntry[Answer]
}

type memoEntry[Answer any] struct {
	once   sync.Once
	answer Answer
}

// get calls find only for a new question. Whoever asks the same meanwhile waits for it.
func (m *memo[Question, Answer]) get(question Question, find func() Answer) Answer {
	entry := m.entryFor(question)
	entry.once.Do(func() { entry.answer = find() })
	return entry.answer
}

func (m *memo[Question, Answer]) entryFor(question Question) *memoEntry[Answer] {
	m.mu.Lock()
	defer m.mu.Unlock()
	if entry := m.answers[question]; entry != nil {
		return entry
	}
	if m.answers == nil {
		m.answers = map[Question]*memoEntry[Answer]{}
	}
	if len(m.answers) == m.size {
		clear(m.answers)
	}
	entry := new(memoEntry[Answer])
	m.answers[question] = entry
	return entry
}
