# shellcheck shell=bash
# private_apt FOLDER ARGUMENT... runs apt-get with its lists and downloads in FOLDER. It needs no
# root, and leaves the system's own packages alone.
private_apt() {
    local folder=$1
    shift
    mkdir -p "$folder"/{lists,archives}/partial
    apt-get -qq -o "Dir::State=$folder" -o Dir::State::status=/dev/null -o "Dir::Cache=$folder" \
        -o Debug::NoLocking=true -o "APT::Sandbox::User=$(id -un)" "$@"
}
