package sim

import (
	"slices"
	"time"

	"github.com/machinetui/machinetui/internal/object"
)

// job is an object to reconcile. That of a set or Machine has the Cluster API role, and covers
// both copies and all that belongs to them.
type job struct {
	role        object.Role
	scope, name string
}

type alarm struct {
	job
	due time.Time
}

// queue hands out jobs in turn, and holds each at most once.
type queue struct {
	ready  []job
	queued map[job]bool
	// alarms is sorted by time.
	alarms []alarm
}

func (q *queue) add(j job) {
	if j.name != "" && !q.queued[j] {
		q.ready = append(q.ready, j)
		q.queued[j] = true
	}
}

// addAt adds the job when it is due. Of two alarms for one job the earlier stands.
func (q *queue) addAt(j job, due time.Time) {
	i := 0
	for ; i < len(q.alarms) && !q.alarms[i].due.After(due); i++ {
		if q.alarms[i].job == j {
			return
		}
	}
	q.alarms = slices.Insert(q.alarms, i, alarm{j, due})
}

func (q *queue) nextAlarm() (time.Time, bool) {
	if len(q.alarms) == 0 {
		return time.Time{}, false
	}
	return q.alarms[0].due, true
}

func (q *queue) next(now time.Time) (j job, ok bool) {
	for len(q.alarms) > 0 && !q.alarms[0].due.After(now) {
		q.add(q.alarms[0].job)
		q.alarms = q.alarms[1:]
	}
	if len(q.ready) == 0 {
		return j, false
	}
	j = q.ready[0]
	q.ready = q.ready[1:]
	delete(q.queued, j)
	return j, true
}
