FROM python:3.13-slim AS build
RUN pip install --no-cache-dir uv==0.13.15
WORKDIR /source
COPY pyproject.toml uv.lock README.md LICENSE ./
COPY src src
RUN UV_PROJECT_ENVIRONMENT=/opt/deskhand uv sync --locked --no-dev --no-editable

FROM python:3.13-slim
COPY --from=build /opt/deskhand /opt/deskhand
ENV PATH=/opt/deskhand/bin:$PATH
RUN useradd --create-home deskhand && install -d -o deskhand /project
USER deskhand
WORKDIR /project
EXPOSE 8000
HEALTHCHECK CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
ENTRYPOINT ["deskhand"]
CMD ["serve", "--host", "0.0.0.0"]
