package dist

import (
	"testing"
	"time"
)

func TestCollectionsArePaced(t *testing.T) {
	for idle, want := range map[time.Duration]bool{0: false, 31 * time.Hour: false, 33 * time.Hour: true} {
		if p := (&pacer{last: time.Now().Add(-idle), cost: time.Hour}); p.affordable(0) != want {
			t.Errorf("%v after a collection of an hour, affordable should be %v", idle, want)
		}
	}
	if p := (&pacer{last: time.Now(), cost: time.Hour}); !p.affordable(int(time.Hour / gcTimePerCreation)) {
		t.Error("creations did not pay for their collection")
	}
}
