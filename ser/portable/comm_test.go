package portable_test

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/proptest"
	"github.com/mpipe-go/mpipe/ser"
	"github.com/mpipe-go/mpipe/ser/portable"
)

func TestMain(m *testing.M) { proptest.Main(m) }

func TestUnderMPI(t *testing.T) { mpitest.Relaunch(t, "^TestAcrossRanks", 3) }

func TestAcrossRanks(t *testing.T) {
	proptest.Run(t, func(c *comm.Comm) error {
		for _, f := range []ser.Format{portable.MessagePack(), portable.CBOR(), portable.JSON()} {
			v := record{Secret: "replaced"}
			if c.Rank() == 0 {
				v = fullRecord()
			}
			if err := comm.Bcast(c, pipe.Pipe(ser.Value(&v), f), 0); err != nil || !reflect.DeepEqual(v, fullRecord()) {
				return fmt.Errorf("got %v: %w", v, err)
			}
			all := ser.DeserializeEachAs[base](f)
			if err := comm.Allgatherv(c, pipe.Pipe(ser.Const(base{1000 * c.Rank()}), f), all); err != nil {
				return err
			}
			for rank := range c.Size() {
				if all.Underlying()[rank].ID != 1000*rank {
					return fmt.Errorf("got %v", all.Underlying())
				}
			}
		}
		return nil
	})
}
