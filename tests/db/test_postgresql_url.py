"""The URLs that hosts hand out, on a server with TLS and passwords, through both drivers."""

import logging
import shutil
import subprocess

import psycopg
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deskhand.db.migrations import engine_for
from deskhand.db.opening import connect
from deskhand.db.postgresql_url import PostgresUrl
from tests.support.postgres import Cluster
from tests.support.projects import deskhand, refused, write_project

NEON = "sslmode=require&channel_binding=require"
ENCRYPTED = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"


def make_certificate(folder):
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"
    command += " -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command += " -keyout server.key -out server.crt"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder / "server.crt"


@pytest.fixture(scope="module")
def hosted(postgres):
    cluster = Cluster(postgres.binaries, synced=False)
    data = cluster.folder / "data"
    cluster.certificate = make_certificate(data)
    if cluster.user:
        shutil.chown(data / "server.key", cluster.user)
    (data / "postgresql.auto.conf").write_text("ssl = on\n")
    rules = "host all deskhand 127.0.0.1/32 trust\nhostssl all shop 127.0.0.1/32 scram-sha-256\n"
    (data / "pg_hba.conf").write_text(rules)
    with cluster:
        with psycopg.connect(cluster.url("postgres"), autocommit=True) as connection:
            connection.execute("CREATE ROLE shop LOGIN PASSWORD 'p?w'")
            connection.execute("CREATE DATABASE shop OWNER shop")
        cluster.address = f"postgres://shop:p%3Fw@127.0.0.1:{cluster.port}/shop"
        yield cluster


async def through_both(url, sql):
    async with await connect(url) as database:
        [(answer,)] = await database.fetch(sql)
        with engine_for(database.url).connect() as connection:
            return answer, connection.exec_driver_sql(sql).scalar()


@pytest.mark.parametrize(
    "query",
    [
        NEON,
        "channel_binding=require",
        "channel_binding=prefer&gssencmode=disable&sslsni=1&client_encoding=UTF8",
        "sslmode=require&supa=base-pooler.x",
        "schema=public&ssl=true&connect_timeout=0&keepalives_idle=30&tcp_user_timeout=9000",
        "sslmode=verify-full&sslrootcert={certificate}&target_session_attrs=read-write",
        "sslmode=verify-full&sslrootcert=system&channel_binding=require",
        "sslrootcert=system",
    ],
)
async def test_a_hosts_url_connects(hosted, query, monkeypatch, caplog):
    monkeypatch.setenv("SSL_CERT_FILE", str(hosted.certificate))
    monkeypatch.setattr(logging.getLogger("deskhand"), "propagate", True)
    url = f"{hosted.address}?{query.format(certificate=hosted.certificate)}"
    assert await through_both(url, ENCRYPTED) == (True, True)
    assert not caplog.text


async def test_settings_for_the_server_reach_it_through_both_drivers(hosted):
    url = f"{hosted.address}?options=-c%20work_mem%3D5MB&search_path=a,%20public"
    sql = "SELECT current_setting('work_mem') || current_setting('search_path')"
    assert await through_both(url, sql) == ("5MBa, public",) * 2


@pytest.mark.slow
def test_a_process_runs_on_neons_url_and_an_unverified_server_is_warned_of(hosted, tmp_path):
    folder = write_project(tmp_path, {"processes/p.yaml": "nodes: [stop: done]"})
    result = deskhand(folder, "run", "p", DESKHAND_DATABASE_URL=f"{hosted.address}?{NEON}")
    assert result.stdout == '"done"\n'
    assert "channel_binding=require holds for only some" in result.stderr


async def test_once_verified_no_other_certificate_is_taken(hosted, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", shutil.copy(hosted.certificate, f"{tmp_path}/server.crt"))
    async with await connect(f"{hosted.address}?{NEON}") as database:
        make_certificate(tmp_path)
        with refused("storage_unavailable", "certificate verify failed"):
            await database.fetch("SELECT 1")


async def test_a_server_that_cannot_bind_is_refused(hosted, postgres):
    for without_password_or_tls in (hosted, postgres):
        with refused("storage_unavailable", "channel_binding=require"):
            await connect(f"{without_password_or_tls.url('postgres')}?channel_binding=require")


@pytest.mark.parametrize(
    "query",
    [
        *("pgbouncer=true", "schema=shop", "connection_limit=1", "pool_timeout=0"),
        *("sslaccept=strict", "require_auth=scram-sha-256", "gssencmode=require", "sslsni=0"),
        *("channel_binding=requir", "channel_binding=require&sslmode=disable", "sslmod=require"),
        *("sslrootcert=system&sslmode=require", "sslrootcert=rds.pem", "connect_timeout=soon"),
        *("sslmode=no-verify", "socket_timeout=5", "hostaddr=127.0.0.1"),
    ],
)
async def test_what_cannot_be_honoured_is_refused_by_name(hosted, query):
    with pytest.raises(Exception, match=query.partition("=")[0]) as caught:
        await through_both(f"{hosted.address}?{query}", "SELECT 1")
    assert caught.value.code in ("invalid_project", "storage_unavailable")


def test_no_parameter_of_libpq_is_mistaken_for_a_setting_of_the_server():
    for name in {each.keyword.decode() for each in psycopg.pq.Conninfo.get_defaults()}:
        try:
            assert list(PostgresUrl.parse(f"h/d?{name}=1").parameters) == [name]
        except Exception as error:
            assert name in error.message


def test_a_question_mark_in_a_password_is_not_shown():
    with refused("invalid_project", "^In DESKHAND_DATABASE_URL, write a password's '.' as %3F.$"):
        PostgresUrl.parse("shop:top?secret@host/shop")


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1))
def test_a_value_reaches_libpq_as_it_was(value):
    url = PostgresUrl.parse("h/d").changed(password=value).for_libpq
    assert psycopg.conninfo.conninfo_to_dict(url)["password"] == value
