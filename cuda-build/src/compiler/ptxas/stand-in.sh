#!/bin/sh
# Stands in for a ptxas that fails in the way after which a link to it is named.
case "$(basename "$0") $1" in
"old --version") echo "Cuda compilation tools, release 11.8, V11.8.89" ;;
silent*) ;;
*--version) echo "Cuda compilation tools, release 99.0, V99.0.1" ;;
crashes*) kill -9 $$ ;;
hangs*) sleep 600 ;;
esac
